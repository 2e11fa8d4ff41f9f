// An ordinary CUDA program for `kernfit run` to watch. Each argument names a scene, and each scene
// prints what it computed. test_gpu.py holds the launches that each one makes.
#include "support/gpu.cuh"

#include <kernfit/detail/global.cuh>

#include <cuda_pipeline.h>
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <map>
#include <string>
#include <thread>
#include <vector>

extern __shared__ __align__(16) int dynamic[];

__global__ void add(int *sum)
{
    atomicAdd(sum, 1);
}

__global__ void in_clusters(int *sum)
{
    atomicAdd(sum, 2);
}

// A barrier whose id is in a register claims all 16.
__global__ void many_barriers(int *sum, int id)
{
    asm volatile("barrier.sync %0;" ::"r"(id));
    atomicAdd(sum, 1);
}

template <int Values>
__device__ void keep_live(int *sum, int rounds)
{
    int values[Values];
#pragma unroll
    for (int i = 0; i < Values; i++)
        values[i] = rounds + i * threadIdx.x;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < Values; i++)
            values[i] = values[i] * values[(i + 1) % Values] + round;
    int total = 0;
#pragma unroll
    for (int i = 0; i < Values; i++)
        total ^= values[i];
    atomicXor(sum, total);
}

__global__ void heavy(int *sum, int rounds)
{
    keep_live<96>(sum, rounds);
}

__global__ void heavy_before_hopper(int *sum, int rounds)
{
#if __CUDA_ARCH__ >= 900
    keep_live<8>(sum, rounds);
#else
    keep_live<96>(sum, rounds);
#endif
}

__global__ void use_words(int *sum, int words)
{
    for (int i = threadIdx.x; i < words; i += blockDim.x)
        dynamic[i] = i;
    __syncthreads();
    atomicAdd(sum, dynamic[threadIdx.x % words]);
}

__global__ void after_static(int *sum)
{
    __shared__ int fixed[100];
    fixed[threadIdx.x] = dynamic[threadIdx.x] = 1;
    __syncthreads();
    atomicAdd(sum, fixed[31 - threadIdx.x] + dynamic[31 - threadIdx.x]);
}

__global__ void by_atomic(int word)
{
    atomicAdd(&dynamic[word], 1);
}

__global__ void by_async_copy(const int *from, int word)
{
    __pipeline_memcpy_async(&dynamic[word], from, sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

__global__ void write_to(int *address)
{
    *address = 1;
}

__global__ void last_for(unsigned ns)
{
    for (auto start = kf::detail::nanoseconds(); kf::detail::nanoseconds() - start < ns;)
        continue;
}

namespace {

int *sum;

void show(const char *what)
{
    int value = 0;
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemcpy(&value, sum, sizeof value, cudaMemcpyDeviceToHost));
    MUST(cudaMemset(sum, 0, sizeof value));
    MUST(cudaDeviceSynchronize());
    std::printf("%s %d\n", what, value);
}

void show_error(const char *what)
{
    std::printf("%s: error %d\n", what, cudaGetLastError());
}

cudaError_t cooperative(int grid)
{
    int id = 0;
    void *args[] = {&sum, &id};
    return cudaLaunchCooperativeKernel(reinterpret_cast<void *>(many_barriers), grid, 32, args);
}

cudaError_t clustered(int grid, unsigned size, cudaStream_t stream = nullptr)
{
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {size, 1, 1};
    cudaLaunchConfig_t config{dim3(grid), dim3(128), 0, stream, &attribute, 1};
    return cudaLaunchKernelEx(&config, in_clusters, sum);
}

void kinds()
{
    MUST(cooperative(400));
    for (int i = 0; i < 1000; i++)
        add<<<264, 128>>>(sum);
    for (int i = 0; i < 3; i++)
        MUST(clustered(264, 4));
    MUST(cudaFuncSetAttribute(use_words, cudaFuncAttributeMaxDynamicSharedMemorySize, 131072));
    use_words<<<264, 256, 131072>>>(sum, 32768);
    heavy_before_hopper<<<264, 1024>>>(sum, 0);
    MUST(cudaFuncSetAttribute(after_static, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
    after_static<<<8, 32, 128>>>(sum);
    show("kinds");
}

void graphs()
{
    cudaStream_t stream;
    cudaGraph_t captured, outer;
    cudaGraphExec_t exec;
    MUST(cudaStreamCreate(&stream));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<2, 64, 0, stream>>>(sum);
    add<<<2, 64, 0, stream>>>(sum);
    use_words<<<4, 256, 18432, stream>>>(sum, 3);
    MUST(clustered(8, 2, stream));
    MUST(cudaStreamEndCapture(stream, &captured));

    void *args[] = {&sum};
    cudaKernelNodeParams node_params{reinterpret_cast<void *>(add), dim3(3), dim3(64), 0, args};
    cudaGraphNode_t child, node;
    MUST(cudaGraphCreate(&outer, 0));
    MUST(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, captured));
    MUST(cudaGraphAddKernelNode(&node, outer, &child, 1, &node_params));
    MUST(cudaGraphInstantiate(&exec, outer));
    auto replay = [&](int times) {
        while (times--)
            MUST(cudaGraphLaunch(exec, stream));
    };
    replay(10);
    node_params.gridDim = 5;
    MUST(cudaGraphExecKernelNodeSetParams(exec, node, &node_params));
    replay(4);
    MUST(cudaGraphNodeSetEnabled(exec, node, 0));
    replay(2);
    MUST(cudaGraphNodeSetEnabled(exec, node, 1));
    node_params.gridDim = 7;
    MUST(cudaGraphKernelNodeSetParams(node, &node_params));
    cudaGraphExecUpdateResultInfo info;
    MUST(cudaGraphExecUpdate(exec, outer, &info));
    replay(1);
    show("graphs");
    MUST(cudaGraphExecDestroy(exec));
}

void no_opt_in()
{
    use_words<<<264, 256, 65536>>>(sum, 16384);
    show_error("no opt-in");
    show("no opt-in");
}

void refused()
{
    for (int i = 0; i < 5; i++)
        add<<<1, 2048>>>(sum);
    show_error("block");
    add<<<dim3(1, 65536), 32>>>(sum);
    show_error("grid");
    heavy<<<1, 1024>>>(sum, 0);
    show_error("registers");
    cooperative(100000);
    show_error("cooperative");
    clustered(16, 16);
    show_error("cluster");
    no_opt_in();
}

void shared()
{
    for (int i = 0; i < 20; i++)
        use_words<<<132, 256, 18432>>>(sum, 3);
    after_static<<<1, 32, 4096>>>(sum);
    by_atomic<<<1, 32, 4096>>>(199);
    by_async_copy<<<1, 1, 4096>>>(sum, 299);
    show("shared");
}

// The first stays inside the block's rounded allocation, so only a tool can tell.
void past()
{
    by_atomic<<<1, 32, 16>>>(7);
    show("past");
}

void far_past()
{
    by_atomic<<<1, 32>>>(10000);
    std::printf("far past: error %d\n", cudaDeviceSynchronize());
    add<<<1, 32>>>(sum);
    std::fflush(stdout);
    std::abort();
}

// One thread launches while another asks, and the answers must never vary.
void queries()
{
    std::map<std::pair<int, int>, int> answers;
    std::thread launcher([] {
        for (int i = 0; i < 5000; i++)
            use_words<<<132, 256, 18432>>>(sum, 3);
    });
    for (int i = 0; i < 50000; i++) {
        int blocks = 0;
        cudaFuncAttributes attributes;
        MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, use_words, 256, 18432));
        MUST(cudaFuncGetAttributes(&attributes, use_words));
        answers[{blocks, attributes.preferredShmemCarveout}]++;
    }
    launcher.join();
    use_words<<<13200, 256, 18432>>>(sum, 3);
    for (const auto &[answer, times] : answers)
        std::printf("%d blocks at carve-out %d, %d times\n", answer.first, answer.second, times);
    MUST(cudaFuncSetAttribute(use_words, cudaFuncAttributePreferredSharedMemoryCarveout, 100));
    use_words<<<66, 256, 18432>>>(sum, 3);
    show("queries");
}

void threads()
{
    std::vector<std::thread> all;
    for (int t = 0; t < 8; t++)
        all.emplace_back([] {
            for (int i = 0; i < 2000; i++)
                add<<<1 + i % 4, 32, 0, cudaStreamPerThread>>>(sum);
            MUST(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &thread : all)
        thread.join();
    show("threads");
}

// The driver accepts this grid, though its carve-out holds one block on an SM. Only --refuse-hangs
// may run it.
void too_tight()
{
    cudaLaunchAttribute attributes[2] = {};
    attributes[0].id = cudaLaunchAttributeCooperative;
    attributes[0].val.cooperative = 1;
    attributes[1].id = cudaLaunchAttributePreferredSharedMemoryCarveout;
    cudaLaunchConfig_t config{dim3(1000), dim3(32), 10000, nullptr, attributes, 2};
    cudaLaunchKernelEx(&config, use_words, sum, 3);
    show_error("too tight");
    show("too tight");
}

// The other stream's launch is vouched for by its sync, and the first by the device's.
void crash()
{
    cudaStream_t stream, other;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    MUST(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    write_to<<<1, 32>>>(sum);
    MUST(cudaDeviceSynchronize());
    add<<<3, 32, 0, stream>>>(sum);
    add<<<2, 32, 0, other>>>(sum);
    MUST(cudaStreamSynchronize(other));
    write_to<<<2, 32, 0, stream>>>(nullptr); // the crash
}

void sync_device()
{
    std::printf("sync: error %d\n", cudaDeviceSynchronize());
}

void crash_then_copy()
{
    int value;
    write_to<<<2, 32>>>(nullptr);
    std::printf("copy: error %d\n", cudaMemcpy(&value, sum, sizeof value, cudaMemcpyDeviceToHost));
}

void leave_running()
{
    add<<<1, 32>>>(sum);
}

void ranges()
{
    add<<<1, 32>>>(sum);
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA("step");
        nvtxRangePushA("inner");
        add<<<2, 32>>>(sum); // in two ranges
        nvtxRangePop();
        add<<<1, 32>>>(sum);
        nvtxRangePop();
        add<<<3, 32>>>(sum);
    }
    show("ranges");
}

void profiled()
{
    add<<<1, 32>>>(sum);
    MUST(cudaProfilerStart());
    add<<<1, 32>>>(sum);
    add<<<2, 32>>>(sum);
    MUST(cudaProfilerStop());
    add<<<2, 32>>>(sum);
    show("profiled");
}

void add_node()
{
    int words = 3;
    void *args[] = {&sum, &words};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphNodeParams params = {cudaGraphNodeTypeKernel};
    params.kernel.func = reinterpret_cast<void *>(use_words);
    params.kernel.gridDim = {1, 1, 1};
    params.kernel.blockDim = {2048, 1, 1};
    params.kernel.kernelParams = args;
    MUST(cudaGraphCreate(&graph, 0));
#if CUDART_VERSION >= 13000
    cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params);
#else
    cudaGraphAddNode(&node, graph, nullptr, 0, &params);
#endif
    show_error("node");
}

// Far more than --time takes of them all.
void many()
{
    for (int i = 0; i < 100000; i++)
        heavy<<<132, 128>>>(sum, i % 2 ? 20 : 40);
    show("many");
}

// Equal launches, which take longer after those that --time times in a row: 1.02 s in all.
void slowing()
{
    for (int i = 0; i < 40000; i++)
        last_for<<<1, 32>>>(i < 20000 ? 1000 : 50000);
    show("slowing");
}

// As a framework does it: a graph that is updated now and then, with plain launches in between.
void many_graphs()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo info;
    MUST(cudaStreamCreate(&stream));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 10; i++)
        heavy<<<132, 128, 0, stream>>>(sum, 40);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&exec, graph));
    for (int i = 0; i < 8000; i++) {
        MUST(cudaGraphLaunch(exec, stream));
        if (i % 3 == 0)
            heavy<<<131, 128, 0, stream>>>(sum, 40);
        if (i % 7 == 0)
            MUST(cudaGraphExecUpdate(exec, graph, &info));
    }
    show("many graphs");
}

void reset()
{
    MUST(cudaDeviceReset());
    MUST(cudaMalloc(&sum, sizeof *sum));
    MUST(cudaMemset(sum, 0, sizeof *sum));
}

} // namespace

int main(int argc, char **argv)
{
    const std::map<std::string, void (*)()> scenes = {{"kinds", kinds},
                                                      {"graphs", graphs},
                                                      {"refused", refused},
                                                      {"no-opt-in", no_opt_in},
                                                      {"shared", shared},
                                                      {"past", past},
                                                      {"far-past", far_past},
                                                      {"queries", queries},
                                                      {"threads", threads},
                                                      {"too-tight", too_tight},
                                                      {"reset", reset},
                                                      {"crash", crash},
                                                      {"sync", sync_device},
                                                      {"crash-then-copy", crash_then_copy},
                                                      {"leave-running", leave_running},
                                                      {"ranges", ranges},
                                                      {"profiled", profiled},
                                                      {"add-node", add_node},
                                                      {"many", many},
                                                      {"slowing", slowing},
                                                      {"many-graphs", many_graphs}};
    support::require_gpu();
    MUST(cudaMalloc(&sum, sizeof *sum));
    MUST(cudaMemset(sum, 0, sizeof *sum));
    for (int i = 1; i < argc; i++)
        scenes.at(argv[i])();
}
