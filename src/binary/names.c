#include "binary/names.h"

#include "base/glob.h"
#include "binary/bounds.h"
#include "binary/bytes.h"
#include "os/file.h"
#include "os/thread.h"

#include <ctype.h>
#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The demangler's own limit stops at 1,024 characters, which real kernels pass. */
    LONGEST_SYMBOL = 8192,
    /* Back-references let a short symbol stand for an exponentially long name. */
    MOST_GROWTH = 64
};

typedef struct sink {
    const char *symbol;
    int options;
    char *text;
    size_t length, limit;
    bool done;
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

/* The demangler keeps its tables on the stack, and can recurse once for each character. */
static bool has_stack_for(const char *symbol)
{
    return kf_stack_room() >= kf_min(KF_MIB / 16 + 1024 * strlen(symbol), 5 * KF_MIB);
}

static void *demangle_into(void *context)
{
    sink *out = context;
    if (!has_stack_for(out->symbol))
        return NULL;
    if (setjmp(out->full) == 0)
        out->done = cplus_demangle_v3_callback(
            out->symbol, out->options | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, out);
    return NULL;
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

static char *demangle(const char *symbol, int options)
{
    symbol = without_static_prefix(symbol);
    size_t length = strlen(symbol);
    if (strncmp(symbol, "_Z", 2) != 0 || length > LONGEST_SYMBOL)
        return NULL;
    sink out = {.symbol = symbol,
                .options = options,
                .text = malloc(length * MOST_GROWTH),
                .limit = length * MOST_GROWTH};
    if (!out.text)
        return NULL;
    kf_thread roomier;
    if (has_stack_for(symbol))
        demangle_into(&out);
    else if (kf_thread_start(&roomier, demangle_into, &out))
        kf_thread_join(roomier);
    else
        errno = ENOMEM;
    char *name = out.done ? strndup(out.text, out.length) : NULL;
    free(out.text);
    return name;
}

char *kf_demangle(const char *symbol)
{
    return demangle(symbol, DMGL_PARAMS);
}

char *kf_demangle_name(const char *symbol)
{
    return demangle(symbol, 0);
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

size_t kf_name_template(const char *demangled)
{
    enum { LONG_NAME = 100 };
    size_t length = kf_name_parts(demangled).arguments;
    if (demangled[length] != '<' || strnlen(demangled, LONG_NAME + 1) <= LONG_NAME)
        return length;
    size_t inner = length + 1 + strcspn(demangled + length + 1, "<,>");
    return demangled[inner] == '<' ? inner : length;
}

size_t kf_name_word(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

bool kf_name_is_volatile(const char *word, size_t length)
{
    static const char *const versioned[] = {"_V_", "CUB_", "THRUST_"};
    if (word[length] != ':' || word[length + 1] != ':')
        return false;
    for (size_t i = 0; i < KF_COUNT(versioned); i++) {
        size_t prefix = strlen(versioned[i]);
        if (strncmp(word, versioned[i], prefix) == 0 && isdigit((unsigned char)word[prefix]))
            return true;
    }
    return strncmp(word, "_INTERNAL_", strlen("_INTERNAL_")) == 0;
}

const char *kf_member_name(const char *file)
{
    const char *name = kf_path_name(file), *mark = strrchr(name, '!');
    return mark ? mark + 1 : name;
}

/* A name pasted whole matches, whatever brackets it holds. */
static bool glob(const char *pattern, const char *text, size_t length)
{
    return (strncmp(pattern, text, length) == 0 && !pattern[length]) ||
           kf_glob_match_part(pattern, text, length);
}

bool kf_name_matches(const char *symbol, const char *demangled, const char *pattern)
{
    bool found = glob(pattern, symbol, strlen(symbol));
    if (found || (demangled == symbol && !strchr(symbol, '('))) /* a log may have no symbols */
        return found;
    kf_name_spans spans = kf_name_parts(demangled);
    size_t ends[] = {strlen(demangled), spans.parameters, spans.arguments};
    found = glob(pattern, demangled, ends[0]);
    for (size_t i = 0; !found && i < KF_COUNT(ends); i++)
        found = glob(pattern, demangled + spans.qualified,
                     ends[i] - kf_min(spans.qualified, ends[i])) ||
                glob(pattern, demangled + spans.bare, ends[i] - kf_min(spans.bare, ends[i]));
    return found;
}
