// What the GPU tests of the live layer share: green contexts, NVRTC, and running a census.
#pragma once

#include "census.cuh"
#include "census_source.h"
#include "driver/cuda_api.h"
#include "support/gpu.cuh"
#include "support/nvrtc.cuh"

#include <kernfit/kernfit.hpp>

#include <algorithm>
#include <string>
#include <vector>

using census_function = kf::function<census *, job, int, unsigned>;

inline const kf_cuda_api &driver()
{
    static const kf_cuda_api *api = [] {
        const kf_cuda_api *loaded;
        MUST(kf_cuda_load(&loaded, nullptr));
        return loaded;
    }();
    return *api;
}

// Makes a context current for a scope.
struct in_context {
    explicit in_context(kf_cu_context context) { MUST(driver().CtxPushCurrent(context)); }
    in_context(const in_context &) = delete;
    ~in_context()
    {
        kf_cu_context left;
        driver().CtxPopCurrent(&left);
    }
};

struct green_context {
    kf_cu_context context = nullptr; // null if this driver or GPU has none of that size
    kf_cu_stream stream = nullptr;
    int sms = 0;

    // Of at least `least` SMs or, with `rest`, of those that such a one leaves.
    explicit green_context(unsigned least, bool rest = false)
    {
        kf_cu_resource all{}, part{}, left{};
        unsigned parts = 1;
        if (!driver().GreenCtxStreamCreate ||
            driver().DeviceGetDevResource(0, &all, KF_CU_DEV_RESOURCE_TYPE_SM) ||
            least >= all.sms ||
            driver().DevSmResourceSplitByCount(&part, &parts, &all, &left, 0, least) || !left.sms)
            return;
        kf_cu_resource &chosen = rest ? left : part;
        kf_cu_resource_desc description;
        kf_cu_green_context green;
        MUST(driver().DevResourceGenerateDesc(&description, &chosen, 1));
        MUST(driver().GreenCtxCreate(&green, description, 0, KF_CU_GREEN_CTX_DEFAULT_STREAM));
        MUST(driver().CtxFromGreenCtx(&context, green));
        MUST(driver().GreenCtxStreamCreate(&stream, green, KF_CU_STREAM_NON_BLOCKING, 0));
        sms = static_cast<int>(chosen.sms);
    }
};

// `kernels` are uses of CENSUS_KERNEL.
inline support::compiled compile(const std::string &kernels, int arch)
{
    std::string source = "#include \"census.cuh\"\nextern \"C\" {\n" + kernels + "}\n";
    std::vector<std::string> words = {"-std=c++17"};
    for (const char *folder : toolkit_includes)
        words.push_back(std::string("-I") + folder);
    return support::compile(source, arch, words, "census.cuh", census_source);
}

inline long long volume(kf_dim3 dim)
{
    return 1LL * dim.x * dim.y * dim.z;
}

// Runs one job to its end, and returns what it found. Throws kf::error if the launch is refused.
inline census run(const census_function &function, const kf_launch &launch, job what,
                  long long goal, kf_cu_stream stream = nullptr)
{
    static census *tally = [] {
        census *memory;
        MUST(cudaMalloc(&memory, sizeof *memory));
        return memory;
    }();
    in_context current(kf_function_context(function.get()));
    auto address = reinterpret_cast<kf_cu_pointer>(tally);
    MUST(driver().MemsetD8Async(address, 0, sizeof *tally, stream));
    function.launch(launch, stream, tally, what, goal, launch.dynamic_smem);
    census found;
    MUST(driver().MemcpyDtoHAsync(&found, address, sizeof found, stream));
    MUST(driver().StreamSynchronize(stream));
    return found;
}

inline int fullest_sm(const census &found)
{
    return *std::max_element(found.resident_on, found.resident_on + most_sms);
}

// The same blocks in a plain grid of `blocks`, which must be a whole number of clusters.
inline kf_launch with_grid(const census_function &function, kf_launch launch, long long blocks)
{
    const kf_kernel &kernel = function.kernel();
    kf_dim3 cluster = volume(launch.cluster) ? launch.cluster : kernel.cluster;
    if (!volume(cluster))
        cluster = {1, 1, 1};
    auto clusters = static_cast<unsigned>(blocks / volume(cluster));
    launch.grid = kernel.flags & KF_KERNEL_GRID_IN_CLUSTERS
                      ? kf_dim3{clusters, 1, 1}
                      : kf_dim3{clusters * cluster.x, cluster.y, cluster.z};
    launch.flags &= ~(KF_LAUNCH_COOPERATIVE | KF_LAUNCH_BLOCKS_WAIT);
    return launch;
}
