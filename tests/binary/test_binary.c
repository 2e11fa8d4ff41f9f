/* The reader's C interface. What it reads from each kind of file is tested through `inspect`. */
#include "binary/names.h"
#include "judge/call.h"
#include "support/pages.h"
#include "support/unit.h"

#include <kernfit/binary.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIXTURE(name) KF_SOURCE_DIR "/tests/fixtures/" name

enum { ROOM = 1 << 16 };

static kf_gpu gpu_of(int32_t arch)
{
    kf_gpu gpu = KF_GPU_INIT;
    assert_int_equal(kf_gpu_for_arch(arch, &gpu), KF_OK);
    return gpu;
}

static kf_binary *read_file(const char *path, uint32_t flags)
{
    kf_read_options options = KF_READ_OPTIONS_INIT;
    options.flags = flags;
    kf_binary *binary;
    assert_int_equal(kf_binary_read(&path, 1, &options, &binary, NULL), KF_OK);
    return binary;
}

/* A file's bytes, ending where readable memory does. They last until the next call. */
static const char *at_edge_of_memory(const char *path, size_t trailing_nuls)
{
    static char *pages, bytes[ROOM];
    if (!pages)
        pages = pages_before_a_hole(ROOM);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    memset(bytes, 0, sizeof bytes);
    size_t length = fread(bytes, 1, sizeof bytes, file) + trailing_nuls;
    fclose(file);
    return memcpy(pages + ROOM - length, bytes, length);
}

static size_t entries_in_image(const void *image)
{
    kf_read_options options = KF_READ_OPTIONS_INIT;
    options.flags = KF_READ_PTX_NAMES;
    kf_binary *binary;
    assert_int_equal(kf_binary_read_memory(image, KF_LENGTH_UNKNOWN, &options, &binary, NULL),
                     KF_OK);
    size_t count = kf_binary_entry_count(binary);
    kf_binary_free(binary);
    return count;
}

static void images_of_unknown_length_are_read_to_their_end_and_no_further(void **state)
{
    (void)state;
    assert_int_equal(entries_in_image(at_edge_of_memory(FIXTURE("sm_90a.cubin"), 0)), 10);
    assert_int_equal(entries_in_image(at_edge_of_memory(FIXTURE("old_sm_80.cubin"), 0)), 7);
    assert_int_equal(entries_in_image(at_edge_of_memory(FIXTURE("triton.ptx"), 1)), 1);
    const struct {
        uint32_t magic, version;
        const void *fatbin, *unused;
    } wrapper = {0x466243B1, 1, at_edge_of_memory(FIXTURE("lz4.fatbin"), 0), NULL};
    assert_int_equal(entries_in_image(wrapper.fatbin), 7);
    assert_int_equal(entries_in_image(&wrapper), 7);

    kf_binary *binary;
    assert_int_equal(kf_binary_read_memory("hi", KF_LENGTH_UNKNOWN, NULL, &binary, NULL),
                     KF_ERR_FORMAT);
}

static void ptx_entries_are_definitions_outside_comments(void **state)
{
    (void)state;
    assert_int_equal(entries_in_image("/* c */ .version 8.0\n.target sm_80, debug\n"
                                      "// .entry commented() {}\n"
                                      ".file 1 \".entry quoted() {\"\n"
                                      ".extern .entry declared(.param .u32 a);\n"
                                      ".entry one(.param .u32 a) .maxntid 64 { ret; }\n"
                                      ".visible .entry two { ret; }"),
                     2);
}

static void find_takes_the_image_that_would_load(void **state)
{
    (void)state;
    static const struct {
        const char *pattern;
        int32_t gpu;
        kf_status status;
        const char *image;
    } cases[] = {{"plain", 89, KF_OK, "sm_86"},
                 {"plain", 90, KF_OK, "sm_90a"},
                 {"fill<3>", 103, KF_OK, "sm_100f"},
                 {"plain", 120, KF_ERR_UNSUPPORTED, "compute_90"},
                 {"plain", 75, KF_ERR_UNSUPPORTED, "sm_80"},
                 {"clustered", 80, KF_ERR_UNSUPPORTED, "compute_90"},
                 {"fill", 80, KF_ERR_ARGUMENT, NULL},
                 {"absent", 80, KF_ERR_NOT_FOUND, NULL}};
    kf_binary *binary = read_file(FIXTURE("zstd.fatbin"), KF_READ_PTX_NAMES);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        kf_gpu gpu = gpu_of(cases[i].gpu);
        const kf_entry *entry;
        char name[KF_TARGET_NAME_SIZE];
        assert_int_equal(kf_binary_find(binary, cases[i].pattern, &gpu, &entry, NULL),
                         cases[i].status);
        if (cases[i].image)
            assert_string_equal(kf_target_name(&entry->module->targets[entry->image], name),
                                cases[i].image);
        else
            assert_null(entry);
    }
    kf_binary_free(binary);
}

static uint64_t hash_of(const char *path, const char *symbol, uint32_t flags)
{
    kf_binary *binary = read_file(path, flags | KF_READ_NO_DEMANGLE);
    kf_gpu gpu = gpu_of(80);
    const kf_entry *entry;
    assert_int_equal(kf_binary_find(binary, symbol, &gpu, &entry, NULL), KF_OK);
    assert_string_equal(entry->demangled, symbol);
    uint64_t hash = entry->code_hash;
    kf_binary_free(binary);
    return hash;
}

static void the_hash_follows_the_code_and_not_its_container(void **state)
{
    (void)state;
    const char *three = "_ZN5image4fillILi3EEEvPf", *five = "_ZN5image4fillILi5EEEvPf";
    uint64_t hash = hash_of(FIXTURE("lz4.fatbin"), three, KF_READ_HASH_CODE);
    assert_int_equal(hash, hash_of(FIXTURE("host.elf"), three, KF_READ_HASH_CODE));
    assert_int_not_equal(hash, hash_of(FIXTURE("host.elf"), five, KF_READ_HASH_CODE));
    assert_int_equal(hash_of(FIXTURE("host.elf"), three, 0), 0);
}

static void a_problem_fails_the_read_unless_it_keeps_going(void **state)
{
    (void)state;
    const char *paths[] = {FIXTURE("absent"), FIXTURE("lz4.fatbin")};
    kf_binary *binary;
    kf_error error;
    assert_int_equal(kf_binary_read(paths, 2, NULL, &binary, &error), KF_ERR_IO);
    assert_null(binary);
    assert_non_null(strstr(error.message, "absent: No such file"));

    kf_read_options options = KF_READ_OPTIONS_INIT;
    options.flags = KF_READ_KEEP_GOING;
    assert_int_equal(kf_binary_read(paths, 2, &options, &binary, NULL), KF_OK);
    assert_string_equal(kf_binary_problem(binary, 0)->message, error.message);
    assert_null(kf_binary_problem(binary, 1));
    assert_non_null(kf_binary_entry(binary, 6));
    assert_null(kf_binary_entry(binary, 7));
    kf_binary_free(binary);
}

typedef struct watcher {
    uint64_t done, total;
    int calls, stop_at, went_back;
} watcher;

static int watch(uint64_t done, uint64_t total, void *user)
{
    watcher *seen = user;
    seen->went_back |= done <= seen->done;
    seen->done = done;
    seen->total = total;
    return ++seen->calls == seen->stop_at;
}

static void progress_rises_to_the_total_and_can_cancel(void **state)
{
    (void)state;
    const char *folder = FIXTURE("");
    watcher seen = {0};
    kf_read_options options = KF_READ_OPTIONS_INIT;
    options.progress = watch;
    options.user = &seen;
    options.jobs = 4;
    kf_binary *binary;
    assert_int_equal(kf_binary_read(&folder, 1, &options, &binary, NULL), KF_OK);
    kf_binary_free(binary);
    assert_true(seen.calls > 10 && !seen.went_back && seen.done == seen.total);

    for (int stop_at = 1; stop_at < 10; stop_at++) {
        seen = (watcher){.stop_at = stop_at};
        assert_int_equal(kf_binary_read(&folder, 1, &options, &binary, NULL), KF_ERR_CANCELLED);
        assert_null(binary);
        assert_int_equal(seen.calls, stop_at);
    }
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    const char *path = FIXTURE("lz4.fatbin"), *none = NULL;
    kf_binary *binary;
    assert_int_equal(kf_binary_read(&none, 1, NULL, &binary, NULL), KF_ERR_ARGUMENT);
    assert_int_equal(kf_binary_read(&path, 1, NULL, NULL, NULL), KF_ERR_ARGUMENT);
    assert_int_equal(kf_binary_read_memory(NULL, 1, NULL, &binary, NULL), KF_ERR_ARGUMENT);
    const kf_read_options bad[] = {{.size = 4},
                                   {.size = sizeof *bad, .flags = 1 << 20},
                                   {.size = sizeof *bad, .gpu_count = 1},
                                   {.size = sizeof *bad, .target_count = 1}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(kf_binary_read(&path, 1, &bad[i], &binary, NULL), KF_ERR_ARGUMENT);
}

static void names_split_at_the_function(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"", "", "plain", ""},
        {"void ", "a::(anonymous namespace)::", "k", "<b::c, (d)1>"},
        {"", "(anonymous namespace)::", "k", ""},
        {"void ", "", "k", "<f(int)::{lambda(float)#1}>"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *const *parts = cases[i];
        char name[128];
        snprintf(name, sizeof name, "%s%s%s%s(void (*)(x::y))", parts[0], parts[1], parts[2],
                 parts[3]);
        kf_name_spans spans = kf_name_parts(name);
        assert_int_equal(spans.qualified, strlen(parts[0]));
        assert_int_equal(spans.bare - spans.qualified, strlen(parts[1]));
        assert_int_equal(spans.arguments - spans.bare, strlen(parts[2]));
        assert_int_equal(spans.parameters - spans.arguments, strlen(parts[3]));
    }
}

static void a_label_is_the_name_alone(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"main", "main"},
        {"_ZN2ns4blurILi3EEEvPf", "ns::blur<3>"},
        {"_Z3runIfEfi", "run<float>"},              /* returns a float */
        {"_Z4makeIiESt4pairIT_S1_Ev", "make<int>"}, /* returns a pair */
        {"_ZNK5Model4stepEi", "Model::step"},       /* const */
        {"_Z4stepi.constprop.0.cold", "step"},      /* a part that GCC split off */
        {"_Z1kIPFivEEvT_", "k<int (*)()>"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"}};
    char label[KF_SHORT_NAME_SIZE];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(kf_label(cases[i][0], label), cases[i][1]);
}

static void *demangle(void *symbol)
{
    return kf_demangle(symbol);
}

static char *demangle_pointers_on_a_small_stack(size_t pointers)
{
    char symbol[8192] = "_Z1k";
    memset(symbol + 4, 'P', pointers);
    symbol[4 + pointers] = 'i';
    pthread_attr_t small;
    pthread_t thread;
    void *name;
    pthread_attr_init(&small);
    assert_int_equal(pthread_attr_setstacksize(&small, 256 << 10), 0);
    assert_int_equal(pthread_create(&thread, &small, demangle, symbol), 0);
    pthread_join(thread, &name);
    pthread_attr_destroy(&small);
    return name;
}

static void deep_names_do_not_overflow_a_small_stack(void **state)
{
    (void)state;
    char *name = demangle_pointers_on_a_small_stack(900);
    assert_int_equal(strlen(name), strlen("k(int)") + 900);
    free(name);
    assert_null(demangle_pointers_on_a_small_stack(2400));
    assert_null(demangle_pointers_on_a_small_stack(8180));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_of_unknown_length_are_read_to_their_end_and_no_further),
        cmocka_unit_test(ptx_entries_are_definitions_outside_comments),
        cmocka_unit_test(find_takes_the_image_that_would_load),
        cmocka_unit_test(the_hash_follows_the_code_and_not_its_container),
        cmocka_unit_test(a_problem_fails_the_read_unless_it_keeps_going),
        cmocka_unit_test(progress_rises_to_the_total_and_can_cancel),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(deep_names_do_not_overflow_a_small_stack),
        cmocka_unit_test(a_label_is_the_name_alone),
        cmocka_unit_test(names_split_at_the_function)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
