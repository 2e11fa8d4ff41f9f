#include "binary/names.h"
#include "judge/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* "a::b<c::d>" becomes "b<d>". Returns the new length. */
static size_t drop_scopes(char *name, size_t length)
{
    static const char anonymous[] = "(anonymous namespace)::";
    size_t kept = 0, word = 0; /* where the last word kept starts */
    for (size_t at = 0; at < length;) {
        if (strncmp(name + at, anonymous, strlen(anonymous)) == 0) {
            at += strlen(anonymous);
        } else if (kept > word && strncmp(name + at, "::", 2) == 0) {
            kept = word;
            at += 2;
        } else {
            name[kept++] = name[at++];
            word = strchr("<>(), *&:", name[kept - 1]) ? kept : word;
        }
    }
    return kept;
}

const char *kf_label(const char *symbol, char label[KF_SHORT_NAME_SIZE])
{
    char *demangled = kf_demangle_name(symbol);
    const char *name = demangled ? demangled : symbol;
    size_t length = strlen(name);
    if (demangled && length >= KF_SHORT_NAME_SIZE)
        length = drop_scopes(demangled, length);
    const char *cut = length < KF_SHORT_NAME_SIZE ? "" : "...";
    if (*cut)
        for (length = KF_SHORT_NAME_SIZE - sizeof "..."; length && (name[length] & 0xC0) == 0x80;)
            length--;
    snprintf(label, KF_SHORT_NAME_SIZE, "%.*s%s", (int)length, name, cut);
    free(demangled);
    return label;
}
