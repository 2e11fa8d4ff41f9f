/* Which libraries have code for which GPUs.
 *
 * A library that picks kernels by GPU holds modules that were never meant for this one, so a module
 * with no image is not an error by itself. The library is judged as a whole. */
#include "check/checker.h"

#include "report/check_words.h"

#include <stdlib.h>
#include <string.h>

typedef struct tally {
    size_t count;
    const kf_entry *example;
} tally;

/* The kernels of one library on one GPU. */
typedef struct coverage {
    tally by_presence[KF_RUNS + 1];
    tally plain;   /* stranded, and not built only for `a` or `f` targets */
    tally general; /* stranded, though built for several generations, and one is earlier */
    tally lost;    /* stranded, but not in the baseline */
    tally demoted; /* needs JIT, but not in the baseline */
    const kf_module *nameless[KF_RUNS + 1]; /* PTX, whose kernels a listing does not name */
} coverage;

static bool is_object_file(const char *file)
{
    const char *extension = strrchr(file, '.');
    return extension && (strcmp(extension, ".o") == 0 || strcasecmp(extension, ".obj") == 0);
}

/* How much of module->file names its library: the archive of an object, the folder or wheel of a
 * bare cubin, or else the file itself. */
static size_t library_length(const kf_check *check, const kf_module *module)
{
    const char *file = module->file;
    const char *member = strrchr(file, '!');
    if (member && (!module->section || is_object_file(member)))
        return (size_t)(member - file);
    for (char *const *path = check->paths; !module->section && *path; path++) {
        size_t length = strlen(*path);
        if (length && strncmp(file, *path, length) == 0 &&
            (file[length] == '/' || file[length - 1] == '/'))
            return length;
    }
    return strlen(file);
}

static void count(tally *into, const kf_entry *entry)
{
    if (!into->count++)
        into->example = entry;
}

static void count_stranded(coverage *into, const kf_entry *entry, const kf_gpu *gpu)
{
    const kf_module *module = entry->module;
    int32_t lowest = INT32_MAX, highest = 0;
    for (size_t i = 0; i < module->target_count; i++) {
        if (!module->targets[i].variant) {
            lowest = (int32_t)kf_min(lowest, module->targets[i].arch);
            highest = (int32_t)kf_max(highest, module->targets[i].arch);
        }
    }
    if (highest)
        count(&into->plain, entry);
    /* Code that starts at a later architecture probably needs its features. */
    if (lowest / 10 < highest / 10 && lowest < gpu->arch)
        count(&into->general, entry);
}

/* `copies` are those in one library, and `all` those in the build. */
static void count_kernel(const kf_check *check, coverage *by_gpu, kf_copies_of copies,
                         kf_copies_of all, kf_copies_of old)
{
    for (size_t gpu = 0; gpu < check->gpus.count; gpu++) {
        kf_presence now = kf_kernel_presence(check->build, copies, gpu);
        count(&by_gpu[gpu].by_presence[now], copies.at[0]);
        if (now == KF_STRANDED)
            count_stranded(&by_gpu[gpu], copies.at[0], &check->gpus.at[gpu]);
        /* The baseline knows no libraries, so the first one answers for the kernel. */
        if (!old.count || copies.at != all.at)
            continue;
        kf_presence before = kf_kernel_presence(check->baseline, old, gpu);
        now = kf_kernel_presence(check->build, all, gpu);
        if (now == KF_STRANDED && before >= KF_NEEDS_JIT)
            count(&by_gpu[gpu].lost, copies.at[0]);
        if (now == KF_NEEDS_JIT && before == KF_RUNS)
            count(&by_gpu[gpu].demoted, copies.at[0]);
    }
}

static int by_library(const void *a, const void *b, void *library_of)
{
    uint64_t x = (*(const kf_entry *const *)a)->module->index;
    uint64_t y = (*(const kf_entry *const *)b)->module->index;
    const size_t *library = library_of;
    if (library[x] != library[y])
        return library[x] < library[y] ? -1 : 1;
    return (x > y) - (x < y);
}

/* `all` is room for the copies of any kernel. */
static void count_kernels(const kf_check *check, size_t *library_of, kf_copies_of all,
                          coverage *table)
{
    const kf_build *build = check->build;
    for (size_t i = 0; i < build->names.count; i++) {
        kf_copies_of old = {0};
        if (check->baseline)
            old = kf_build_find(check->baseline, build->names.texts[i]);
        all.count = build->kernels[i].count;
        memcpy(all.at, build->kernels[i].at, all.count * sizeof(kf_entry *));
        qsort_r(all.at, all.count, sizeof(kf_entry *), by_library, library_of);
        for (size_t start = 0, end = 0; start < all.count; start = end) {
            size_t library = library_of[all.at[start]->module->index];
            while (end < all.count && library_of[all.at[end]->module->index] == library)
                end++;
            count_kernel(check, &table[library * check->gpus.count],
                         (kf_copies_of){all.at + start, end - start}, all, old);
        }
    }
}

static bool is_only_ptx(const kf_module *module)
{
    bool has_ptx = false;
    for (size_t i = 0; i < module->target_count; i++) {
        if (module->targets[i].kind == KF_CODE_CUBIN)
            return false;
        has_ptx = has_ptx || module->targets[i].kind == KF_CODE_PTX;
    }
    return has_ptx;
}

static void count_nameless(const kf_check *check, const size_t *library_of, coverage *table)
{
    for (size_t i = 0; i < check->build->module_count && !check->filtered; i++) {
        const kf_module *module = check->build->modules[i];
        coverage *by_gpu = &table[library_of[i] * check->gpus.count];
        for (size_t gpu = 0; gpu < check->gpus.count && is_only_ptx(module); gpu++)
            by_gpu[gpu].nameless[kf_module_presence(check->build, module, gpu)] = module;
    }
}

/* What the model says of a module that has no machine code for the GPU. */
static kf_finding finding_for(const kf_gpu *gpu, const kf_module *module)
{
    kf_verdict verdict;
    verdict.size = sizeof verdict;
    kf_target_choose(gpu, module->targets, module->target_count, &verdict);
    return verdict.findings[0];
}

/* A finding about some of a library's kernels, with the model's fix for one of them. */
static kf_finding finding_for_some(const kf_gpu *gpu, tally some, size_t all, kf_severity severity,
                                   const char *code, const char *what)
{
    kf_finding finding = finding_for(gpu, some.example->module);
    char name[KF_WORDS_SIZE];
    finding.severity = severity;
    finding.value = (int64_t)some.count;
    finding.limit = 0;
    snprintf(finding.code, sizeof finding.code, "%s", code);
    snprintf(finding.message, sizeof finding.message, "on sm_%d, %s %zu of %zu kernel%s: %.110s%s",
             gpu->arch, what, some.count, all, kf_plural((int64_t)all),
             kf_words_kernel(some.example, name), some.count > 1 ? " and others" : "");
    return finding;
}

static void judge(kf_checker *checker, const coverage *has, kf_result about)
{
    const kf_gpu *gpu = &checker->check->gpus.at[about.gpu];
    tally stranded = has->by_presence[KF_STRANDED];
    tally jit = has->by_presence[KF_NEEDS_JIT];
    size_t all = 0;
    for (size_t i = 0; i < KF_COUNT(has->by_presence); i++)
        all += has->by_presence[i].count;
    const kf_module *unloaded = has->general.count ? has->general.example->module
                                : stranded.count   ? stranded.example->module
                                                   : has->nameless[KF_STRANDED];
    if (unloaded && stranded.count == all && !has->nameless[KF_NEEDS_JIT]) {
        about.finding = finding_for(gpu, unloaded);
        kf_checker_add(checker, about);
        return;
    }
    if (has->general.count > all - stranded.count) {
        about.finding = finding_for_some(gpu, (tally){stranded.count, has->general.example}, all,
                                         KF_ERROR, "no-image", "no image loads for");
    } else if (has->lost.count) {
        about.finding = finding_for_some(gpu, has->lost, all, KF_ERROR, "image-lost",
                                         "the baseline had an image, but none loads now, for");
    } else if (stranded.count) {
        stranded.example = has->plain.count ? has->plain.example : stranded.example;
        about.finding =
            finding_for_some(gpu, stranded, all, has->plain.count ? KF_WARNING : KF_NOTE,
                             "partial-image", "no image loads for");
        snprintf(about.finding.help, sizeof about.finding.help,
                 "that is fine if the host code never picks them on such a GPU; if it can, build "
                 "them for it");
    }
    if (stranded.count)
        kf_checker_add(checker, about);
    if (has->demoted.count)
        about.finding =
            finding_for_some(gpu, has->demoted, all, KF_WARNING, "now-needs-jit",
                             "the baseline had machine code, but there is only PTX now, for");
    else if (jit.count)
        about.finding = finding_for_some(gpu, jit, all, KF_NOTE, "needs-jit",
                                         "there is only PTX, and so no figure to check, for");
    else if (!all && has->nameless[KF_NEEDS_JIT])
        about.finding = finding_for(gpu, has->nameless[KF_NEEDS_JIT]);
    else
        return;
    kf_checker_add(checker, about);
}

static bool number_libraries(kf_check *check, size_t *library_of)
{
    for (size_t i = 0; i < check->build->module_count; i++) {
        const kf_module *module = check->build->modules[i];
        library_of[i] =
            kf_strings_add(&check->libraries, module->file, library_length(check, module));
        if (library_of[i] == KF_NO_STRING)
            return false;
    }
    return true;
}

void kf_check_coverage(kf_checker *checker)
{
    kf_check *check = checker->check;
    size_t gpus = check->gpus.count;
    size_t *library_of = kf_list_new(check->build->module_count, sizeof *library_of);
    kf_copies_of room = {kf_list_new(check->build->most_copies, sizeof(kf_entry *)), 0};
    coverage *table = library_of && room.at && number_libraries(check, library_of)
                          ? kf_list_new(check->libraries.count * gpus, sizeof *table)
                          : NULL;
    if (table) {
        count_kernels(check, library_of, room, table);
        count_nameless(check, library_of, table);
    }
    for (size_t i = 0; table && i < check->libraries.count; i++) {
        checker->first = check->count;
        for (size_t gpu = 0; gpu < gpus; gpu++)
            judge(checker, &table[i * gpus + gpu],
                  (kf_result){.file = check->libraries.texts[i], .gpu = (int64_t)gpu});
    }
    checker->out_of_memory |= !table;
    free(table);
    free(room.at);
    free(library_of);
}
