#include "check/array.h"

#include "binary/bytes.h"

#include <json-c/json.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool kf_array_grow(void *array, size_t count, size_t element_size)
{
    char *elements;
    memcpy(&elements, array, sizeof elements);
    if (!(elements = kf_grow(elements, count, element_size)))
        return false;
    memcpy(array, &elements, sizeof elements);
    memset(elements + count * element_size, 0, element_size);
    return true;
}

void *kf_array_new(size_t count, size_t element_size)
{
    return calloc(count ? count : 1, element_size);
}

size_t kf_strings_find(const kf_strings *strings, const char *text)
{
    void *number;
    return strings->table && lh_table_lookup_ex(strings->table, text, &number) ? (uintptr_t)number
                                                                               : KF_NO_STRING;
}

static bool insert(kf_strings *strings, char *text)
{
    if ((!strings->table && !(strings->table = lh_kchar_table_new(64, NULL))) ||
        !kf_array_grow(&strings->texts, strings->count, sizeof text) ||
        lh_table_insert(strings->table, text, (void *)(uintptr_t)strings->count) != 0)
        return false;
    strings->texts[strings->count++] = text;
    return true;
}

size_t kf_strings_add(kf_strings *strings, const char *text, size_t length)
{
    char *copy = strndup(text, length);
    if (!copy)
        return KF_NO_STRING;
    size_t number = kf_strings_find(strings, copy);
    if (number == KF_NO_STRING && insert(strings, copy))
        return strings->count - 1;
    free(copy);
    return number;
}

void kf_strings_free(kf_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->texts[i]);
    free(strings->texts);
    if (strings->table)
        lh_table_free(strings->table);
    *strings = (kf_strings){0};
}
