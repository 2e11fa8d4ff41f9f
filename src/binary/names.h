/* Kernels' names: demangling, their parts, and patterns. */
#ifndef KF_BINARY_NAMES_H
#define KF_BINARY_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* The demangled name, to be freed; NULL if the symbol is not a C++ name, or is past the limits,
 * or with errno set to ENOMEM. */
char *kf_demangle(const char *symbol);

/* Likewise, without the return type, the parameters and what follows them. */
char *kf_demangle_name(const char *symbol);

/* Offsets into "void ns::blur<3>(float*)". */
typedef struct kf_name_spans {
    size_t qualified;  /* ns */
    size_t bare;       /* blur */
    size_t arguments;  /* <3>; the same as `parameters` if there are none */
    size_t parameters; /* (float*); the length if there are none */
} kf_name_spans;

kf_name_spans kf_name_parts(const char *demangled);

/* The length of the start that the instances of a template share. A long name is often that of a
 * wrapper, such as cutlass::device_kernel, and then the start takes in its first argument's name.
 */
size_t kf_name_template(const char *demangled);

/* The length of the identifier or number that starts `text`. */
size_t kf_name_word(const char *text);

/* Whether a word is a namespace that is named anew in each build: nvcc's for what is local to a
 * file, after its path and contents, or CUB's or Thrust's, after their version and architectures.
 */
bool kf_name_is_volatile(const char *word, size_t length);

/* "c.so" of "dist/a.whl!b/c.so". */
const char *kf_member_name(const char *file);

/* As kf_entry_matches. False too with errno set to ENOMEM. */
bool kf_name_matches(const char *symbol, const char *demangled, const char *pattern);

#endif
