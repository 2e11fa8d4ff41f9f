/* The probe on a real GPU: it explains every count, agrees with the driver, and notices a rival. */
#include "probe/counter.h"

#include <kernfit/live.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static int failures;
static kf_error error;

static void check(bool ok, const char *text)
{
    printf("%s: %s\n", ok ? "ok" : "FAILED", text);
    failures += !ok;
}

#define CHECK(condition) check(condition, #condition)

static void finds_the_figures(kf_probe *probe, kf_gpu *gpu)
{
    kf_gpu live = KF_GPU_INIT;
    kf_verdict notes = KF_VERDICT_INIT;
    CHECK(kf_probe_gpu(probe, gpu, &notes, &error) == KF_OK);
    CHECK(notes.finding_count == 0 && gpu->inferred == 0);
    CHECK(kf_gpu_live(0, &live, &error) == KF_OK);
    CHECK(gpu->max_blocks_per_sm == live.max_blocks_per_sm);
    CHECK(gpu->max_cluster_size == live.max_cluster_size);
    if (gpu->arch == 90) {
        CHECK(gpu->barriers_per_sm == 64 && gpu->smem_unit == 128);
        CHECK(memcmp(gpu->carveout_steps, live.carveout_steps, sizeof live.carveout_steps) == 0);
    }
}

static void counts_a_launch(kf_probe *probe, const kf_gpu *gpu)
{
    kf_kernel kernel = KF_KERNEL_INIT;
    kf_launch launch = KF_LAUNCH_INIT;
    kf_residency seen = KF_RESIDENCY_INIT;
    kernel.regs = 72;
    launch.block.x = 96;
    CHECK(kf_probe_count(probe, &kernel, &launch, &seen, &error) == KF_OK);
    CHECK(seen.error == 0 && seen.regs == 72);
    CHECK(seen.fewest_per_sm == kf_blocks_per_sm(gpu, &kernel, &launch));
    CHECK(seen.blocks == seen.most_per_sm * gpu->sms);
    launch.block.x = 1024;
    CHECK(kf_probe_count(probe, &kernel, &launch, &seen, &error) == KF_OK);
    CHECK(seen.error == 701 && seen.blocks == 0);
    launch.block.x = 0;
    CHECK(kf_probe_count(probe, &kernel, &launch, &seen, &error) == KF_OK && seen.error == 1);
    kernel.barriers = 17;
    CHECK(kf_probe_count(probe, &kernel, &launch, &seen, &error) == KF_ERR_ARGUMENT);
}

static atomic_bool stop;

static void *keep_busy(void *rival)
{
    while (!atomic_load(&stop))
        kf_counter_watch(kf_probe_counter(rival), NULL);
    return NULL;
}

static void notices_a_rival(kf_probe *probe)
{
    kf_probe *rival;
    pthread_t thread;
    if (kf_probe_open(0, &rival, &error) != KF_OK ||
        kf_counter_watch(kf_probe_counter(rival), &error) != KF_OK ||
        pthread_create(&thread, NULL, keep_busy, rival) != 0) {
        check(false, error.message);
        return;
    }
    kf_gpu gpu = KF_GPU_INIT;
    CHECK(kf_probe_gpu(probe, &gpu, NULL, &error) == KF_ERR_BUSY && gpu.arch == 0);
    puts(error.message);
    atomic_store(&stop, true);
    pthread_join(thread, NULL);
    kf_probe_close(rival);
}

int main(void)
{
    kf_probe *probe;
    kf_status status = kf_probe_open(0, &probe, &error);
    if (status != KF_OK) {
        printf("%s: %s\n", status == KF_ERR_NO_DRIVER ? "skipped" : "FAILED", error.message);
        return status == KF_ERR_NO_DRIVER ? 77 : 1;
    }
    kf_gpu gpu = KF_GPU_INIT;
    finds_the_figures(probe, &gpu);
    counts_a_launch(probe, &gpu);
    if (failures)
        printf("last error: %s\n", error.message);
    notices_a_rival(probe);
    kf_probe_close(probe);
    return failures != 0;
}
