/* --gpu, and what adjusts it. */
#include "cli/cli.h"

#include <kernfit/probe.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const cli_option cli_gpu_options[] = {
    {"gpu", "GPU",
     "a name from `kernfit gpus`, an architecture (sm_86), a file from `probe`, or cuda:N", 0},
    {"sms", "N", "the number of SMs, which an architecture alone lacks", 0},
    {"driver", "VERSION", "the CUDA version of the driver (12.4), to judge PTX by", 0},
    {0},
};

static const struct {
    const char *name;
    int32_t first, last;
} generations[] = {
    {"maxwell", 50, 53}, {"pascal", 60, 62}, {"volta", 70, 72},  {"turing", 75, 75},
    {"ampere", 80, 88},  {"ada", 89, 89},    {"hopper", 90, 90}, {"blackwell", 100, 121},
};

static int32_t driver_version(const char *text)
{
    char *end;
    long major = strtol(text, &end, 10);
    long minor = *end == '.' ? strtol(end + 1, &end, 10) : 0;
    if (*end || major < 6 || major > 99 || minor < 0 || minor > 99)
        cli_fail("--driver takes the CUDA version that nvidia-smi shows, such as 12.4, not '%s'",
                 text);
    return (int32_t)(major * 1000 + minor * 10);
}

static kf_gpu adjusted(const cli_args *args, kf_gpu gpu)
{
    if (cli_has(args, "sms"))
        kf_gpu_set_sms(&gpu, (int32_t)cli_number(args, "sms", 1, UINT16_MAX, 0));
    if (cli_has(args, "driver"))
        gpu.driver_version = driver_version(cli_text(args, "driver"));
    return gpu;
}

static kf_gpu open_gpu(const char *spec)
{
    kf_gpu gpu = KF_GPU_INIT;
    kf_error error;
    if (kf_gpu_open(spec, &gpu, &error) != KF_OK)
        cli_fail("%s%s", error.message, spec ? "" : "; name a GPU with --gpu (see `kernfit gpus`)");
    return gpu;
}

kf_gpu cli_gpu(const cli_args *args)
{
    if (cli_text_at(args, "gpu", 1))
        cli_fail("%s takes one --gpu", args->command->name);
    return adjusted(args, open_gpu(cli_text(args, "gpu")));
}

typedef struct gpu_list {
    kf_gpu *gpus;
    size_t count;
} gpu_list;

static void add_once(gpu_list *list, kf_gpu gpu)
{
    for (size_t i = 0; i < list->count; i++)
        if (memcmp(&list->gpus[i], &gpu, sizeof gpu) == 0)
            return;
    list->gpus = cli_allocated(reallocarray(list->gpus, list->count + 1, sizeof gpu));
    list->gpus[list->count++] = gpu;
}

static bool is_in_group(const kf_gpu *gpu, const char *market, const char *group)
{
    for (size_t i = 0; i < KF_COUNT(generations); i++)
        if (strcasecmp(group, generations[i].name) == 0)
            /* Jetsons run other binaries, built for Arm. */
            return gpu->arch >= generations[i].first && gpu->arch <= generations[i].last &&
                   strcmp(market, "jetson") != 0;
    return strcasecmp(group, "all") == 0 || strcasecmp(group, market) == 0;
}

static void add_named(const cli_args *args, gpu_list *list, const char *name)
{
    kf_gpu gpu = KF_GPU_INIT;
    const char *market;
    bool is_group = false;
    for (size_t i = 0; kf_gpu_at(i, &gpu, &market) == KF_OK; i++) {
        if (is_in_group(&gpu, market, name)) {
            add_once(list, adjusted(args, gpu));
            is_group = true;
        }
    }
    if (!is_group)
        add_once(list, adjusted(args, open_gpu(name)));
}

kf_gpu *cli_gpu_list(const cli_args *args, size_t *count)
{
    gpu_list list = {0};
    const char *value;
    for (int i = 0; (value = cli_text_at(args, "gpu", i)); i++) {
        char *names = cli_allocated(strdup(value));
        const char *separator = access(value, F_OK) == 0 ? "" : ",";
        for (char *rest = names; rest;) {
            const char *name = strsep(&rest, separator);
            add_named(args, &list, name + strspn(name, " "));
        }
        free(names);
    }
    *count = list.count;
    return list.gpus;
}
