/* A program written against release 0.1. Never edit it: see ../test_abi.py. */
#include <kernfit/kernfit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition)

static void expect(int holds, const char *condition)
{
    if (!holds) {
        printf("no longer true: %s\n", condition);
        exit(1);
    }
}

static size_t forty_bytes_a_thread(int threads, void *calls)
{
    ++*(int *)calls;
    return 40 * (size_t)threads;
}

static void explain(const kf_gpu *gpu)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kf_launch launch = KF_LAUNCH_INIT;
    kf_verdict verdict = KF_VERDICT_INIT;
    kf_occupancy occupancy = KF_OCCUPANCY_INIT;
    kernel.regs = 162;
    launch.block.x = 512;
    EXPECT(kf_explain(gpu, &kernel, &launch, &verdict) == KF_OK);
    EXPECT(!verdict.launchable && verdict.error == 701);
    EXPECT(strcmp(verdict.findings[0].code, "block-registers") == 0);

    launch.block.x = 384;
    EXPECT(kf_occupancy_compute(gpu, &kernel, &launch, &occupancy) == KF_OK);
    EXPECT(occupancy.blocks_per_sm == 1 && occupancy.max_threads == 384);
    EXPECT(occupancy.limiters == 1 << KF_LIMIT_REGISTERS && occupancy.resident_blocks == 82);
    EXPECT(kf_most(gpu, &kernel, &launch, KF_RESOURCE_REGISTERS, 2) == 80);
}

static void plan(const kf_gpu *gpu)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kf_wishes wishes = KF_WISHES_INIT;
    kf_launch launch = KF_LAUNCH_INIT;
    kernel.regs = 16;
    kernel.barriers = 1;
    wishes.flags = KF_WISH_COOPERATIVE;
    wishes.block = (kf_dim3){768, 1, 1};
    wishes.dynamic_smem = KF_MAX;
    EXPECT(kf_plan(gpu, &kernel, &wishes, &launch, NULL) == KF_OK);
    EXPECT(launch.grid.x == 164 && launch.dynamic_smem == 50176);

    int calls = 0;
    wishes.dynamic_smem = 0;
    wishes.smem_for_block = forty_bytes_a_thread;
    wishes.user = &calls;
    EXPECT(kf_plan(gpu, &kernel, &wishes, &launch, NULL) == KF_OK);
    EXPECT(calls > 0 && launch.dynamic_smem == 30720);
}

static void read_ptx(void)
{
    static const char ptx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                              ".visible .entry idle()\n{\nret;\n}\n";
    kf_read_options options = KF_READ_OPTIONS_INIT;
    kf_binary *binary;
    kf_error error;
    options.flags = KF_READ_PTX_NAMES;
    EXPECT(kf_binary_read_memory(ptx, strlen(ptx), &options, &binary, &error) == KF_OK);
    const kf_entry *entry = kf_binary_entry(binary, 0);
    EXPECT(entry && strcmp(entry->kernel->name, "idle") == 0);
    EXPECT(entry->module->targets[entry->image].arch == 80);
    kf_binary_free(binary);
}

int main(void)
{
    kf_gpu found = KF_GPU_INIT, gpu = KF_GPU_INIT;
    kf_error error;
    EXPECT(kf_gpu_find("rtx-3090", &found) == KF_OK);
    EXPECT(kf_gpu_save("gpu.json", &found, &error) == KF_OK);
    EXPECT(kf_gpu_open("gpu.json", &gpu, &error) == KF_OK);
    EXPECT(gpu.arch == 86 && gpu.sms == 82);
    EXPECT(kf_gpu_open("no-such-gpu", &found, &error) == KF_ERR_NOT_FOUND);
    EXPECT(strstr(error.message, "no-such-gpu") != NULL);
    explain(&gpu);
    plan(&gpu);
    read_ptx();
    puts("all held");
    return 0;
}
