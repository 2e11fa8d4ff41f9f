// A wide set of kernels, each reached in one of the ways that users reach theirs.
#pragma once

#include "rig.cuh"
#include "support/random.h"

#include <future>

struct subject {
    std::string source; // how it was looked up
    census_function function;
    int barriers;
    kf_cu_stream stream = nullptr;
};

#if __CUDA_ARCH__ >= 900 || !defined(__CUDA_ARCH__)
#define WITH_CLUSTERS(...) __VA_ARGS__
#else
#define WITH_CLUSTERS(...)
#endif

// X(live values, static bytes, barriers, name, attributes)
#define RUNTIME_KERNELS(X)                                                                         \
    X(1, 0, 1, lean, )                                                                             \
    X(1, 100, 3, three_barriers, )                                                                 \
    X(1, 0, 16, all_barriers, )                                                                    \
    X(30, 4000, 1, some_registers, )                                                               \
    X(56, 0, 5, more_registers, )                                                                  \
    X(90, 20000, 2, many_registers, )                                                              \
    X(1, 49152, 1, most_static, )                                                                  \
    X(1, 0, 1, preset, )                                                                           \
    X(40, 16, 1, spilling, __launch_bounds__(1024, 2))                                             \
    X(1, 1024, 7, small_bounds, __launch_bounds__(96))                                             \
    X(1, 0, 1, in_fours, WITH_CLUSTERS(__cluster_dims__(2, 2, 1)))                                 \
    X(1, 512, 1, few_to_a_cluster, __launch_bounds__(500 WITH_CLUSTERS(, 1, 4)))

RUNTIME_KERNELS(CENSUS_KERNEL)

inline void add_runtime_kernels(const std::string &where, kf_cu_stream stream,
                                std::vector<subject> &subjects)
{
    kf::lookup lookup;
    lookup.stream = stream;
#define ADD(live, static_bytes, barriers, name, ...)                                               \
    subjects.push_back({where, census_function(name, lookup), barriers, stream});
    RUNTIME_KERNELS(ADD)
#undef ADD
}

enum class way { cubin, ptx, library, module_alone, module };

struct recipe {
    std::string name, text;
    int barriers;
    way how = way::cubin;
};

inline recipe random_recipe(uint64_t *seed, int index, const kf_gpu &gpu)
{
    auto between = [&](int low, int high) { return random_between(seed, low, high); };
    auto number = [&](int low, int high) { return std::to_string(between(low, high)); };
    int live = between(1, random_one_in(seed, 3) ? 250 : 64);
    int static_bytes = random_one_in(seed, 3) ? 0 : between(1, 48 << between(0, 10));
    int barriers = random_one_in(seed, 2) ? 1 : between(2, 16);
    std::string attribute;
    int kind = between(0, 9);
    if (kind < 2)
        attribute = "__launch_bounds__(" + number(1, 1024) + ")";
    else if (kind == 2 && gpu.max_cluster_size)
        attribute = "__cluster_dims__(" + number(1, 8) + ", 1, 1)";
    else if (kind == 3 && gpu.max_cluster_size && gpu.driver_version >= 13000)
        attribute = "__block_size__((" + number(8, 64) + ", 2, 1), (" + number(1, 4) + ", 1, 1))";
    std::string name = "random_" + std::to_string(index);
    return {name,
            "CENSUS_KERNEL(" + std::to_string(live) + ", " + std::to_string(static_bytes) + ", " +
                std::to_string(barriers) + ", " + name + ", " + attribute + ")\n",
            barriers};
}

inline subject open_compiled(const support::compiled &code, const recipe &made, bool needs_image)
{
    const char *name = made.name.c_str();
    kf::lookup lookup;
    lookup.image = code.cubin.data();
    lookup.name = name;
    if (made.how == way::cubin)
        return {"NVRTC cubin", census_function::load(code.cubin, name), made.barriers};
    if (made.how == way::ptx)
        return {"NVRTC PTX", census_function::load(code.ptx, name), made.barriers};
    if (made.how == way::library && driver().LibraryLoadData) {
        kf_cu_library library;
        kf_cu_kernel kernel;
        MUST(driver().LibraryLoadData(&library, lookup.image, nullptr, nullptr, 0, nullptr, nullptr,
                                      0));
        MUST(driver().LibraryGetKernel(&kernel, library, name));
        return {"CUkernel", census_function(kernel, lookup), made.barriers};
    }
    kf_cu_module module;
    kf_cu_function function;
    MUST(driver().ModuleLoadData(&module, lookup.image));
    MUST(driver().ModuleGetFunction(&function, module, name));
    if (made.how == way::module_alone && !needs_image)
        return {"CUfunction, no image", census_function(function), KF_UNKNOWN};
    return {"CUfunction", census_function(function, lookup), made.barriers};
}

inline void add_compiled_kernels(uint64_t *seed, const kf_gpu &gpu, std::vector<subject> &subjects)
{
    std::vector<recipe> recipes;
    std::vector<std::shared_future<support::compiled>> code;
    for (way how : {way::cubin, way::library, way::module_alone, way::module, way::ptx}) {
        std::string text;
        for (int i = 0; i < (how == way::ptx ? 3 : 20); i++) { // the driver compiles PTX slowly
            recipes.push_back(random_recipe(seed, recipes.size(), gpu));
            recipes.back().how = how;
            text += recipes.back().text;
        }
        code.resize(recipes.size(),
                    std::async(std::launch::async, compile, text, gpu.arch).share());
    }
    for (size_t i = 0; i < recipes.size(); i++) {
        // Only the image tells a required block, or barriers that the driver does not count.
        bool needs_image = recipes[i].text.find("__block_size__") != std::string::npos ||
                           !(gpu.flags & KF_GPU_DRIVER_COUNTS_BARRIERS);
        subjects.push_back(open_compiled(code[i].get(), recipes[i], needs_image));
    }
}

inline std::vector<subject> all_subjects(uint64_t *seed, const kf_gpu &gpu)
{
    std::vector<subject> subjects;
    MUST(cudaFuncSetAttribute(preset, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
    add_runtime_kernels("__global__", nullptr, subjects);
    add_compiled_kernels(seed, gpu, subjects);
    for (green_context green : {green_context(16), green_context(40), green_context(40, true)}) {
        if (!green.context)
            continue;
        std::string where = "green context of " + std::to_string(green.sms) + " SMs";
        if (green.sms == 16) {
            add_runtime_kernels(where + ", by its stream", green.stream, subjects);
        } else {
            in_context current(green.context);
            add_runtime_kernels(where, nullptr, subjects);
        }
        CHECK(subjects.back().function.gpu().sms == green.sms);
    }
    return subjects;
}
