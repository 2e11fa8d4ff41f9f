/* Arrays that grow, and strings that are numbered as they are first seen. */
#ifndef KF_CHECK_ARRAY_H
#define KF_CHECK_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/* Makes room for element `count` of *array, which has only ever grown by this call, and zeroes it.
 * `array` is the address of the pointer. False if out of memory. */
bool kf_array_grow(void *array, size_t count, size_t element_size);

/* Appends a zeroed element and gives its address; NULL if out of memory. */
#define KF_ARRAY_ADD(array, count)                                                                 \
    (kf_array_grow(&(array), count, sizeof *(array)) ? &(array)[(count)++] : NULL)

/* calloc, but NULL only ever means out of memory. */
void *kf_array_new(size_t count, size_t element_size);

/* Starts zeroed. */
typedef struct kf_strings {
    struct lh_table *table;
    char **texts; /* by number */
    size_t count;
} kf_strings;

#define KF_NO_STRING ((size_t)-1)

/* The number of the first `length` bytes of `text`, which are copied if they are new.
 * KF_NO_STRING if out of memory. */
size_t kf_strings_add(kf_strings *strings, const char *text, size_t length);

size_t kf_strings_find(const kf_strings *strings, const char *text);
void kf_strings_free(kf_strings *strings);

#endif
