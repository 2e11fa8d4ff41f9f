#include "binary/names.h"

#include "binary/bytes.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The demangler's own limit stops at 1,024 characters, which real kernels pass. It takes about
     * 70 bytes of stack for each. */
    LONGEST_SYMBOL = 8192,
    /* Back-references let a short symbol stand for an exponentially long name. */
    MOST_GROWTH = 64
};

typedef struct sink {
    char *text;
    size_t length, limit;
    jmp_buf full;
} sink;

/* The demangler allocates nothing, so it is safe to jump out of. */
static void append(const char *part, size_t length, void *context)
{
    sink *out = context;
    if (length > out->limit - out->length)
        longjmp(out->full, 1);
    memcpy(out->text + out->length, part, length);
    out->length += length;
}

static bool demangle_into(const char *symbol, sink *out)
{
    if (setjmp(out->full))
        return false;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append, out);
}

/* Under -rdc, nvcc names a file-local kernel "__nv_static_N_", N characters, "_" and the symbol. */
static const char *without_static_prefix(const char *symbol)
{
    static const char prefix[] = "__nv_static_";
    if (strncmp(symbol, prefix, sizeof prefix - 1) != 0)
        return symbol;
    char *rest;
    unsigned long length = strtoul(symbol + sizeof prefix - 1, &rest, 10);
    size_t left = strlen(rest);
    return left > 2 && length < left - 2 ? rest + length + 2 : symbol;
}

char *kf_demangle(const char *symbol)
{
    symbol = without_static_prefix(symbol);
    size_t length = strlen(symbol);
    if (strncmp(symbol, "_Z", 2) != 0 || length > LONGEST_SYMBOL)
        return NULL;
    sink out = {.text = malloc(length * MOST_GROWTH), .limit = length * MOST_GROWTH};
    char *name = out.text && demangle_into(symbol, &out) ? strndup(out.text, out.length) : NULL;
    free(out.text);
    return name;
}

/* The bracket that the last character closes. */
static size_t parameters_start(const char *name)
{
    size_t length = strlen(name), depth = 0;
    for (size_t at = length; at-- > 0;) {
        depth += name[at] == ')';
        if (depth == 0)
            break;
        if (name[at] == '(' && --depth == 0)
            return at;
    }
    return length;
}

kf_name_spans kf_name_parts(const char *demangled)
{
    static const char anonymous[] = "(anonymous namespace)";
    kf_name_spans spans = {.parameters = parameters_start(demangled)};
    size_t at = spans.qualified = spans.bare = strncmp(demangled, "void ", 5) == 0 ? 5 : 0;
    while (at < spans.parameters && demangled[at] != '<') {
        if (strncmp(demangled + at, anonymous, sizeof anonymous - 1) == 0)
            at += sizeof anonymous - 1;
        else if (demangled[at++] == ':' && demangled[at] == ':')
            spans.bare = ++at;
    }
    spans.arguments = kf_min(at, spans.parameters);
    return spans;
}

/* A name pasted whole matches, whatever brackets it holds. */
static bool glob(const char *pattern, const char *text)
{
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0;
}

bool kf_name_matches(const char *symbol, const char *demangled, const char *pattern)
{
    if (glob(pattern, symbol))
        return true;
    if (demangled == symbol)
        return false;
    kf_name_spans spans = kf_name_parts(demangled);
    size_t ends[] = {strlen(demangled), spans.parameters, spans.arguments};
    char *name = strdup(demangled);
    bool found = glob(pattern, demangled);
    for (size_t i = 0; name && !found && i < KF_COUNT(ends); i++) {
        name[ends[i]] = 0;
        found = glob(pattern, name + spans.qualified) || glob(pattern, name + spans.bare);
    }
    free(name);
    return found;
}
