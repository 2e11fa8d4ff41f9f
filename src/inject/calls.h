/* CUDA's calls as CUPTI and the Compute Sanitizer show them: their numbers, and their arguments as
 * structs. Declared here so that kernfit builds with no toolkit; tests/audit/declarations_test.cpp
 * compares them with NVIDIA's headers. */
#ifndef KF_INJECT_CALLS_H
#define KF_INJECT_CALLS_H

#include "driver/cuda_types.h"

#include <kernfit/base.h>

#include <stdbool.h>

/* X(name, number). Numbers never change, and a library too old for one refuses to enable it. */
/* clang-format off */
#define KF_LAUNCH_CALLS(X) \
    X(cuLaunchKernel, 307) X(cuLaunchKernel_ptsz, 442) \
    X(cuLaunchKernelEx, 652) X(cuLaunchKernelEx_ptsz, 653) \
    X(cuLaunchCooperativeKernel, 477) X(cuLaunchCooperativeKernel_ptsz, 478)

#define KF_SETTING_CALLS(X) \
    X(cuFuncSetAttribute, 481) X(cuKernelSetAttribute, 687) \
    X(cuFuncSetCacheConfig, 86) X(cuKernelSetCacheConfig, 688)

/* Their answers depend on a function's carve-out. That of cuKernelGetAttribute does not. */
#define KF_QUERY_CALLS(X) \
    X(cuFuncGetAttribute, 85) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 374) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 451) \
    X(cuOccupancyMaxPotentialBlockSize, 384) X(cuOccupancyMaxPotentialBlockSizeWithFlags, 452) \
    X(cuOccupancyAvailableDynamicSMemPerBlock, 543) \
    X(cuOccupancyMaxPotentialClusterSize, 675) X(cuOccupancyMaxActiveClusters, 676)

#define KF_STATE_CALLS(X) \
    X(cuModuleLoad, 18) X(cuModuleLoadData, 19) X(cuModuleLoadDataEx, 20) \
    X(cuModuleLoadFatBinary, 21) X(cuModuleUnload, 22) X(cuLibraryUnload, 680) \
    X(cuCtxSetCacheConfig, 300) X(cuStreamDestroy_v2, 326) \
    X(cuProfilerStart, 308) X(cuProfilerStop, 309) \
    X(cuStreamBeginCapture, 495) X(cuStreamBeginCapture_ptsz, 496) \
    X(cuStreamBeginCapture_v2, 539) X(cuStreamBeginCapture_v2_ptsz, 540) \
    X(cuStreamBeginCaptureToGraph, 720) X(cuStreamBeginCaptureToGraph_ptsz, 721) \
    X(cuStreamEndCapture, 497) X(cuStreamEndCapture_ptsz, 498)

#define KF_GRAPH_CALLS(X) \
    X(cuGraphLaunch, 514) X(cuGraphLaunch_ptsz, 515) \
    X(cuGraphInstantiate, 513) X(cuGraphInstantiate_v2, 578) X(cuGraphInstantiateWithFlags, 643) \
    X(cuGraphInstantiateWithParams, 656) X(cuGraphInstantiateWithParams_ptsz, 657) \
    X(cuGraphExecUpdate, 561) X(cuGraphExecUpdate_v2, 696) X(cuGraphExecDestroy, 516) \
    X(cuGraphExecKernelNodeSetParams, 538) X(cuGraphExecKernelNodeSetParams_v2, 692) \
    X(cuGraphExecNodeSetParams, 714) X(cuGraphExecChildGraphNodeSetParams, 586) \
    X(cuGraphNodeSetEnabled, 650) \
    X(cuGraphAddKernelNode, 502) X(cuGraphAddKernelNode_v2, 689) \
    X(cuGraphAddNode, 712) X(cuGraphAddNode_v2, 723)

#define KF_SYNC_CALLS(X) \
    X(cuCtxSynchronize, 17) X(cuCtxSynchronize_v2, 800) X(cuEventSynchronize, 121) \
    X(cuStreamSynchronize, 126) X(cuStreamSynchronize_ptsz, 440)

/* They never wait, but they too tell of a crash. */
#define KF_POLLING_CALLS(X) X(cuEventQuery, 120) X(cuStreamQuery, 125) X(cuStreamQuery_ptsz, 439)

/* Those that can reach the host's memory. An asynchronous one waits too if that is not pinned. */
#define KF_COPY_CALLS(X) \
    X(cuMemcpy, 305) X(cuMemcpy_ptds, 408) X(cuMemcpyAsync, 306) X(cuMemcpyAsync_ptsz, 418) \
    X(cuMemcpyHtoD_v2, 276) X(cuMemcpyHtoD_v2_ptds, 397) \
    X(cuMemcpyHtoDAsync_v2, 277) X(cuMemcpyHtoDAsync_v2_ptsz, 421) \
    X(cuMemcpyDtoH_v2, 278) X(cuMemcpyDtoH_v2_ptds, 398) \
    X(cuMemcpyDtoHAsync_v2, 279) X(cuMemcpyDtoHAsync_v2_ptsz, 422) \
    X(cuMemcpy2D_v2, 287) X(cuMemcpy2D_v2_ptds, 405) \
    X(cuMemcpy2DUnaligned_v2, 288) X(cuMemcpy2DUnaligned_v2_ptds, 406) \
    X(cuMemcpy2DAsync_v2, 289) X(cuMemcpy2DAsync_v2_ptsz, 424) \
    X(cuMemcpy3D_v2, 290) X(cuMemcpy3D_v2_ptds, 407) \
    X(cuMemcpy3DAsync_v2, 291) X(cuMemcpy3DAsync_v2_ptsz, 425)

#define KF_ALLOCATION_CALLS(X) \
    X(cuMemAlloc_v2, 243) X(cuMemAllocPitch_v2, 244) X(cuMemAllocManaged, 371) X(cuMemFree_v2, 245) \
    X(cuMemHostAlloc, 39) X(cuMemAllocHost_v2, 294) X(cuMemFreeHost, 38)

/* After these, nobody can ask whether the last kernels crashed. */
#define KF_ENDING_CALLS(X) \
    X(cuCtxDestroy_v2, 322) X(cuDevicePrimaryCtxReset, 389) X(cuDevicePrimaryCtxReset_v2, 545) \
    X(cuDevicePrimaryCtxRelease, 387) X(cuDevicePrimaryCtxRelease_v2, 544)

/* They tell which runtime makes them, or that it has no code to launch. */
#define KF_TELLING_CALLS(X) \
    X(cuCtxGetDevice_v2, 795) X(cuLibraryGetModule, 682) X(cuLibraryGetKernel, 681)

/* With those above that load and unload, they lead from a function to its image. */
#define KF_IMAGE_CALLS(X) \
    X(cuLibraryLoadData, 678) X(cuLibraryLoadFromFile, 679) X(cuKernelGetFunction, 683)

#define KF_RUNTIME_CALLS(X) \
    X(cudaLaunchKernel_v7000, 211) X(cudaLaunchKernel_ptsz_v7000, 214) \
    X(cudaLaunchCooperativeKernel_v9000, 269) X(cudaLaunchCooperativeKernel_ptsz_v9000, 270) \
    X(cudaLaunchKernelExC_v11060, 430) X(cudaLaunchKernelExC_ptsz_v11060, 431) \
    X(__cudaLaunchKernel_v13000, 505) X(__cudaLaunchKernel_ptsz_v13000, 506)

#define KF_DRIVER_CALLS(X) \
    KF_LAUNCH_CALLS(X) KF_SETTING_CALLS(X) KF_QUERY_CALLS(X) KF_STATE_CALLS(X) KF_GRAPH_CALLS(X) \
    KF_SYNC_CALLS(X) KF_POLLING_CALLS(X) KF_COPY_CALLS(X) KF_ALLOCATION_CALLS(X) \
    KF_ENDING_CALLS(X) KF_TELLING_CALLS(X) KF_IMAGE_CALLS(X)
/* clang-format on */

#define KF_CALL_ENUMERATOR(name, number) KF_ID_##name = (number),
#define KF_CALL_NUMBER(name, number) (number),
#define KF_CALL_CASE(name, number) case (number):

enum { KF_DRIVER_CALLS(KF_CALL_ENUMERATOR) };
enum { KF_RUNTIME_CALLS(KF_CALL_ENUMERATOR) };

enum {
    KF_CU_STREAM_LEGACY = 1,
    KF_CU_STREAM_PER_THREAD = 2,
    KF_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
    KF_CU_GRAPH_NODE_TYPE_KERNEL = 0,
    KF_CU_GRAPH_NODE_TYPE_GRAPH = 4,
    KF_CU_GRAPH_NODE_TYPE_CONDITIONAL = 13
};

/* The start of what both libraries pass before and after a call. */
typedef struct kf_api_event {
    int returning; /* 0 before the call, 1 after it */
    const char *function_name;
    void *arguments;
    const int *result;
    const char *symbol; /* the kernel's, for a launch */
    kf_cu_context context;
} kf_api_event;

/* Every driver call describes a launch with these fields in this order. */
typedef struct kf_geometry {
    kf_dim3 grid;
    kf_dim3 block;
    unsigned dynamic_smem;
} kf_geometry;

/* cuLaunchKernel and cuLaunchCooperativeKernel. */
typedef struct kf_launch_arguments {
    void *handle; /* a CUfunction or a CUkernel */
    kf_geometry geometry;
    kf_cu_stream stream;
    void **parameters; /* NULL if they come packed */
} kf_launch_arguments;

/* cuLaunchKernelEx. */
typedef struct kf_launch_ex_arguments {
    const kf_cu_launch_config *config;
    void *handle;
    void **parameters;
} kf_launch_ex_arguments;

/* cudaLaunchKernel, __cudaLaunchKernel and cudaLaunchCooperativeKernel. */
typedef struct kf_runtime_launch_arguments {
    const void *stub;
    kf_dim3 grid;
    kf_dim3 block;
    void **parameters;
    size_t dynamic_smem;
} kf_runtime_launch_arguments;

/* What the first argument of cudaLaunchKernelExC points to. */
typedef struct kf_runtime_launch_config {
    kf_dim3 grid;
    kf_dim3 block;
    size_t dynamic_smem;
} kf_runtime_launch_config;

typedef struct kf_function_setting_arguments {
    void *handle;
    int attribute; /* for the two cache calls, the preference, and nothing follows */
    int value;
} kf_function_setting_arguments;

typedef struct kf_kernel_setting_arguments {
    int attribute;
    int value;
    void *handle;
    kf_cu_device device;
} kf_kernel_setting_arguments;

/* The first version ends at `extra`. */
typedef struct kf_node_parameters {
    void *function;
    kf_geometry geometry;
    void **parameters;
    void **extra;
    void *kernel; /* counts if `function` is NULL */
    kf_cu_context context;
} kf_node_parameters;

/* CUgraphNodeParams. */
typedef struct kf_any_node_parameters {
    int type;
    int reserved[3];
    union {
        kf_node_parameters kernel;
        void *graph;
    } of;
} kf_any_node_parameters;

static inline bool kf_is_ex(uint32_t id)
{
    return id == KF_ID_cuLaunchKernelEx || id == KF_ID_cuLaunchKernelEx_ptsz;
}

/* Whether a launch's NULL stream is its thread's own. */
static inline bool kf_is_per_thread(uint32_t id)
{
    return id == KF_ID_cuLaunchKernel_ptsz || id == KF_ID_cuLaunchKernelEx_ptsz ||
           id == KF_ID_cuLaunchCooperativeKernel_ptsz;
}

static inline bool kf_is_readable(const kf_cu_launch_config *config)
{
    return config && (config->attributes || !config->attribute_count);
}

/* An argument of a call in which all before it are pointers or sizes. */
static inline void *kf_pointer_argument(const kf_api_event *event, int index)
{
    return ((void **)event->arguments)[index];
}

#endif
