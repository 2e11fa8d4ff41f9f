/* A program for the fake driver. Each argument is a step, with a value after "=" if it takes one.
 */
#include "fake.h"

#include "base/error.h"
#include "inject/nvtx_api.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CARVEOUT KF_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT
#define THREADS 4

/* As in programs/workload.cu, for sm_80. */
static fake_function add = FAKE_FUNCTION("_Z3addPi", 8);
static fake_function use_words = FAKE_FUNCTION("_Z9use_wordsPii", 9);
static fake_function many_barriers = FAKE_FUNCTION("_Z13many_barriersPii", 8);

static const char *value;

static unsigned number(void)
{
    return (unsigned)strtoul(value, NULL, 10);
}

static kf_geometry shape(unsigned grid, unsigned block, unsigned dynamic_smem)
{
    return (kf_geometry){{grid, 1, 1}, {block, 1, 1}, dynamic_smem};
}

static void load(void)
{
    fake_load(value);
}

static void launch(void)
{
    for (unsigned i = number(); i > 0; i--)
        fake_launch(&add, shape(8200, 128, 0), false);
}

static void different(void)
{
    for (unsigned i = number(); i > 0; i--)
        fake_launch(&add, shape(100000 + i, 128, 0), false);
}

static void block(void)
{
    printf("error %d\n", fake_launch(&add, shape(8200, number(), 0), false));
}

static void arch(void)
{
    fake_set_arch((int)number());
}

static void runtime(void)
{
    fake_refuse_in_runtime(number(), add.name, shape(1, 2048, 0));
}

static void cooperative(void)
{
    printf("error %d\n", fake_launch(&many_barriers, shape(number(), 1, 0), true));
}

static void smem(void)
{
    int error = fake_launch(&use_words, shape(82, 256, number()), false);
    printf("error %d, carve-out %d, then %d\n", error, use_words.ran_with_carveout,
           fake_get(&use_words, CARVEOUT));
}

static void opt_in(void)
{
    fake_set(&use_words, KF_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)number());
}

static void carveout(void)
{
    fake_set(&use_words, CARVEOUT, (int)number());
}

static void rename_add(void)
{
    fake_unload();
    add.name = value;
}

static void *launch_and_ask(void *wrong)
{
    for (unsigned i = 0; i < number(); i++) {
        fake_launch(&use_words, shape(1 + i % 50, 256, 18432), false);
        *(_Atomic int *)wrong += fake_get(&use_words, CARVEOUT) != -1;
    }
    return NULL;
}

static void threads(void)
{
    pthread_t all[THREADS];
    _Atomic int wrong = 0;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, launch_and_ask, &wrong);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
    printf("%d wrong answers\n", wrong);
}

static bool started, forked_with_threads;

static void start(void)
{
    fake_init();
    started = true;
}

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* The leak check takes every lock of ASan's allocator, and the recorder's thread may have held one
 * at the fork. The parent takes the same steps, and is checked. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void)
{
    return forked_with_threads;
}
#endif

/* The child takes the remaining steps, and then the parent does. */
static void split(void)
{
    fflush(stdout);
    if (fork() != 0)
        wait(NULL);
    else
        forked_with_threads = started;
}

static void rest(void)
{
    sleep(1);
}

static void work(void)
{
    usleep(1000 * number());
}

static void die(void)
{
    raise(SIGKILL);
}

static void launch_at_exit(void)
{
    value = "7";
    launch();
}

static void at_exit(void)
{
    atexit(launch_at_exit);
}

/* As a daemon does. The file then has the number that the trace had. */
static void take_descriptors(void)
{
    int fd = open(value, O_WRONLY | O_CREAT, 0666);
    for (int other = STDERR_FILENO + 1; fd >= 0 && other < 64; other++)
        dup2(fd, other);
}

static void ignore(void *user, int domain, uint32_t id, const void *event)
{
    (void)user, (void)domain, (void)id, (void)event;
}

static void profile(void)
{
    void *subscriber;
    cuptiSubscribe(&subscriber, ignore, NULL);
}

static void memory(void)
{
    char line[128];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strstr(line, "RssAnon") == line)
            printf("%ld\n", strtol(strchr(line, ':') + 1, NULL, 10));
    if (status)
        fclose(status);
}

static void grid(void)
{
    fake_launch(&add, shape(number(), 128, 0), false); // the step "grid"
}

/* With the value 2, which as a shared memory mode needs no opt-in. */
static void attribute(void)
{
    kf_cu_launch_attribute given = {.id = (int)number(), .value.number = 2};
    fake_launch_ex(&use_words, shape(82, 256, 65536), given);
}

static void smem_mode(void)
{
    fake_set(&use_words, KF_CU_FUNC_ATTRIBUTE_SHARED_MEMORY_MODE, (int)number());
}

static void use_stream(void)
{
    fake_use_stream((kf_cu_stream)((uintptr_t)number() * 16));
}

static void sync_device(void)
{
    printf("error %d\n", fake_call(KF_ID_cuCtxSynchronize, "cuCtxSynchronize", 0));
}

static void sync_stream(void)
{
    fake_call(KF_ID_cuStreamSynchronize, "cuStreamSynchronize", 0);
}

static void copy(void)
{
    fake_call(KF_ID_cuMemcpyDtoH_v2, "cuMemcpyDtoH_v2", 1000000L * number()); // the step "copy"
}

static void profiler(void)
{
    fake_call(number() ? KF_ID_cuProfilerStart : KF_ID_cuProfilerStop, "", 0);
}

/* As NVTX does in a program. */
static kf_nvtx_function nvtx[16];

static int nvtx_functions(int module, kf_nvtx_function ***places, unsigned *count)
{
    static kf_nvtx_function *table[KF_COUNT(nvtx)];
    for (size_t i = 0; i < KF_COUNT(nvtx); i++)
        table[i] = &nvtx[i];
    *places = table;
    *count = KF_COUNT(nvtx);
    return module == KF_NVTX_CB_MODULE_CORE;
}

static const kf_nvtx_callbacks *nvtx_table(uint32_t id)
{
    static const kf_nvtx_callbacks callbacks = {sizeof callbacks, nvtx_functions};
    return id == KF_NVTX_ETID_CALLBACKS ? &callbacks : NULL;
}

static void push(void)
{
    int (*initialize)(const kf_nvtx_callbacks *(*)(uint32_t));
    void *tool = dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_NOW);
    *(void **)&initialize = dlsym(tool, "InitializeInjectionNvtx2");
    initialize(nvtx_table);
    ((int (*)(const char *))nvtx[KF_NVTX_CBID_CORE_RangePushA])(value);
}

static void pop(void)
{
    ((int (*)(void))nvtx[KF_NVTX_CBID_CORE_RangePop])();
}

static void limit_files(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){number(), number()});
}

/* Its folder is then out of reach, as after a change of user. */
static void lose_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < 64; fd++)
        close(fd);
    if (rename(value, getenv("FAKE_ELSEWHERE")) != 0)
        abort();
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"init", start},
    {"load", load},
    {"launch", launch},
    {"different", different},
    {"block", block},
    {"runtime", runtime},
    {"arch", arch},
    {"cooperative", cooperative},
    {"smem", smem},
    {"opt-in", opt_in},
    {"carveout", carveout},
    {"rename", rename_add},
    {"threads", threads},
    {"fork", split},
    {"rest", rest},
    {"work", work},
    {"die", die},
    {"at-exit", at_exit},
    {"take-descriptors", take_descriptors},
    {"profile", profile},
    {"memory", memory},
    {"grid", grid},
    {"attribute", attribute},
    {"smem-mode", smem_mode},
    {"stream", use_stream},
    {"sync", sync_device},
    {"sync-stream", sync_stream},
    {"copy", copy},
    {"profiler", profiler},
    {"push", push},
    {"pop", pop},
    {"limit-files", limit_files},
    {"lose", lose_descriptors},
    {"crash-next", fake_crash_next},
    {"early", fake_report_early},
    {"for-ever", fake_run_for_ever},
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        char *name = argv[i], *after = name;
        strsep(&after, "=");
        value = after;
        size_t step = 0;
        while (step < KF_COUNT(steps) && strcmp(steps[step].name, name) != 0)
            step++;
        if (step < KF_COUNT(steps))
            steps[step].take();
        else if (!take_tuning_step(name, value))
            abort();
    }
}
