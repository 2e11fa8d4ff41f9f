/* From a recorded call site to the line that its user wrote. */
#include "base/array.h"
#include "base/glob.h"
#include "binary/names.h"
#include "cli/audit/audit.h"
#include "cli/audit/debug_info.h"
#include "os/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* What lies between a user's line and CUDA. Each list ends with NULL. */
static const char *const system_binaries[] = {"*-packages/*",  "/usr/lib*",  "/lib/*",   "/lib64/*",
                                              "*/libpython3*", "*/python3*", "python3*", NULL};
static const char *const system_files[] = {"*.stub.c",
                                           "/usr/include/*",
                                           "*cuda*/include/*",
                                           "*/targets/*/include/*",
                                           "*/include/c++/*",
                                           "*/cuda_runtime*.h",
                                           "*/crt/*",
                                           "*/cub/*",
                                           "*/thrust/*",
                                           "*-packages/*",
                                           NULL};
static const char *const system_symbols[] = {"*__device_stub_*", "cuda*",       "*cudaLaunch*",
                                             "_*cuda*",          "libcudart*",  "_start",
                                             "_ZN3cub*",         "_ZN6thrust*", NULL};
static const char *const frameworks[] = {"python", "torch", "triton",     "jax",  "jaxlib",  "cupy",
                                         "cupyx",  "numba", "numba_cuda", "cuda", "kernfit", NULL};

static bool matches(const char *const *patterns, const char *text)
{
    while (*patterns && !kf_glob_match(*patterns, text))
        patterns++;
    return *patterns != NULL;
}

static const char *keep(kf_places *places, const char *text)
{
    size_t at = kf_strings_add(&places->texts, text, strlen(text));
    places->failed |= at == KF_NO_STRING;
    return at == KF_NO_STRING ? NULL : places->texts.texts[at];
}

const char *kf_full_name(kf_places *places, const char *symbol)
{
    errno = 0;
    char *demangled = kf_demangle(symbol);
    places->failed |= !demangled && errno == ENOMEM;
    const char *name = demangled ? keep(places, demangled) : NULL;
    free(demangled);
    return name ? name : symbol;
}

const char *kf_short_name(kf_places *places, const char *symbol)
{
    char label[KF_SHORT_NAME_SIZE];
    errno = 0;
    kf_label(symbol, label);
    places->failed |= errno == ENOMEM;
    const char *name = keep(places, label);
    return name ? name : symbol;
}

/* ---- C++ ---- */

typedef struct search {
    kf_places *places;
    const char *symbol; /* of the kernel, or NULL */
    kf_line *found;
} search;

/* nvcc makes a host function with the kernel's name, whose line is the kernel's own. */
static bool is_kernels_stub(const search *s, const char *function)
{
    const char *ours = kf_full_name(s->places, function),
               *kernels = kf_full_name(s->places, s->symbol);
    kf_name_spans a = kf_name_parts(ours), b = kf_name_parts(kernels);
    size_t length = a.arguments - a.bare;
    return length == b.arguments - b.bare && memcmp(ours + a.bare, kernels + b.bare, length) == 0;
}

static bool take_if_users(void *context, const char *function, const char *file, int line)
{
    search *s = context;
    function = function ? function : "?";
    if ((file ? matches(system_files, file) || strstr(function, "__device_stub_")
              : matches(system_symbols, function)) ||
        (s->symbol && is_kernels_stub(s, function)))
        return false;
    *s->found =
        (kf_line){file ? keep(s->places, file) : NULL, kf_short_name(s->places, function), line};
    return true;
}

/* NULL if the binary is not the user's, or is gone or has been rebuilt. */
static void *debug_info_of(kf_places *places, const kf_trace_frame *frame)
{
    size_t count = places->binaries.count;
    const int64_t key[] = {(intptr_t)frame->file, frame->identity};
    size_t at = KF_ARRAY_GROW(places->debug_infos, count)
                    ? kf_strings_add(&places->binaries, key, sizeof key)
                    : KF_NO_STRING;
    places->failed |= at == KF_NO_STRING;
    if (at == count && !matches(system_binaries, frame->file) &&
        !kf_library_of_binary(frame->file)) {
        bool is_same = frame->identity && kf_binary_identity(frame->file) == frame->identity;
        places->debug_infos[at] = is_same ? kf_debug_info_open(frame->file) : NULL;
        places->missing = is_same ? places->missing : frame->file;
    }
    return at == KF_NO_STRING ? NULL : places->debug_infos[at];
}

/* ---- Both languages ---- */

static const char *say(kf_places *places, kf_line at, const char *file)
{
    char text[512];
    if (at.file)
        snprintf(text, sizeof text, "%.300s:%d in %s", file, at.line, at.function);
    else
        snprintf(text, sizeof text, "%s", at.function);
    return keep(places, text);
}

/* By `exec`, as torch.compile makes its launchers. `python -c` has the same name for its file. */
static bool is_made_by_framework(const kf_trace_frame *const *frame)
{
    const char *caller = frame[1] ? frame[1]->package : NULL;
    return strcmp(frame[0]->file, "<string>") == 0 && caller && strcmp(caller, "python") != 0 &&
           matches(frameworks, caller);
}

static kf_place resolve(kf_places *places, const kf_trace_site *site, const char *symbol)
{
    kf_place place = {.ranges = site->ranges};
    kf_line native = {0}, python = {0};
    for (const kf_trace_frame *const *at = site->frames; *at && !python.file; at++) {
        const kf_trace_frame *frame = *at;
        kf_line line = {frame->file, frame->function, (int)frame->position};
        if (!frame->function) {
            void *info = native.function ? NULL : debug_info_of(places, frame);
            /* A return address can be that of the next line. */
            if (info)
                kf_debug_info_find(info, (uint64_t)frame->position - 1, take_if_users,
                                   &(search){places, symbol, &native});
        } else if (!frame->package) {
            python = is_made_by_framework(at) ? python : line;
        } else if (!place.via.file && !matches(frameworks, frame->package)) {
            place.via = line;
        }
    }
    place.at = native.file || !python.file ? native : python;
    if (!place.at.function) { /* the user's code is an installed package too */
        place.at = place.via;
        place.via = (kf_line){0};
    }
    places->has_any |= place.at.function != NULL;
    places->lacks_lines |= place.at.function && !place.at.file;
    if (place.at.function)
        place.text = say(places, place.at, kf_path_name(place.at.file ? place.at.file : ""));
    if (place.via.file) {
        const char *package = strstr(place.via.file, "-packages/");
        place.via_text =
            say(places, place.via, package ? package + strlen("-packages/") : place.via.file);
    }
    return place;
}

kf_place kf_place_of(kf_places *places, const kf_trace_site *site, const char *symbol)
{
    if (!site)
        return (kf_place){0};
    const void *key[] = {site, symbol};
    size_t count = places->keys.count;
    size_t at = KF_ARRAY_GROW(places->known, count) ? kf_strings_add(&places->keys, key, sizeof key)
                                                    : KF_NO_STRING;
    places->failed |= at == KF_NO_STRING;
    if (at == count)
        places->known[at] = resolve(places, site, symbol);
    return at == KF_NO_STRING ? (kf_place){0} : places->known[at];
}

void kf_places_free(kf_places *places)
{
    kf_strings_free(&places->keys);
    kf_strings_free(&places->texts);
    kf_strings_free(&places->binaries);
    free(places->known);
    free(places->debug_infos);
}
