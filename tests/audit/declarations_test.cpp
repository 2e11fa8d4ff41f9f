// Our declarations of CUPTI and the Compute Sanitizer API, against NVIDIA's. A wrong one does not
// compile. The two sets of headers clash, so this is built once for each.
#include "inject/nvtx_api.h"
#include "inject/sanitizer_api.h"

#include <cstddef>

// NOLINTBEGIN(bugprone-sizeof-expression): sizes of pointers are what is compared.
#define AT(ours, field, theirs, their_field)                                                       \
    static_assert(offsetof(ours, field) == offsetof(theirs, their_field) &&                        \
                  sizeof(ours::field) == sizeof(theirs::their_field))
#define NTH(index, call, field) static_assert(offsetof(call##_params, field) == (index)*8UL)

// Functions agree if their parameters have the same sizes.
template <class Result, class... Ours, class... Theirs>
constexpr bool alike(int (*)(Ours...), Result (*)(Theirs...))
{
    return ((sizeof(Ours) == sizeof(Theirs)) && ...);
}

#ifdef WITH_SANITIZER
#include <sanitizer.h>
// After that, as it needs its types.
#include <generated_cuda_meta.h>

#define SAME_CONSTANT(name, value) static_assert(int{SANITIZER_##name} == (value));
#define SAME_CALL(name, number) static_assert(SANITIZER_CBID_DRIVER_API_##name == (number));
#define SAME_FUNCTION(name, ...)                                                                   \
    static_assert(alike(decltype(kf_sanitizer_api::name){}, decltype(&sanitizer##name){}));
KF_SANITIZER_CONSTANTS(SAME_CONSTANT)
KF_SANITIZER_FUNCTIONS(SAME_FUNCTION)
using event = Sanitizer_CallbackData;

AT(kf_sanitizer_module, module, Sanitizer_ResourceModuleData, module);
AT(kf_sanitizer_module, size, Sanitizer_ResourceModuleData, cubinSize);
AT(kf_sanitizer_module, cubin, Sanitizer_ResourceModuleData, pCubin);
AT(kf_sanitizer_launch, context, Sanitizer_ResourceContextData, context);
AT(kf_sanitizer_launch, stream_handle, Sanitizer_LaunchData, hStream);
AT(kf_sanitizer_launch, function, Sanitizer_LaunchData, function);
AT(kf_sanitizer_launch, launch_handle, Sanitizer_LaunchData, hLaunch);
AT(kf_sanitizer_node, type, Sanitizer_GraphNodeLaunchData, nodeType);
static_assert(offsetof(kf_sanitizer_node, launch) ==
              offsetof(Sanitizer_GraphNodeLaunchData, launchData));
#else
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>

#define SAME_NVTX_CONSTANT(name, value) static_assert(int{NVTX_##name} == (value));
KF_NVTX_CONSTANTS(SAME_NVTX_CONSTANT)
AT(kf_nvtx_event, message_type, nvtxEventAttributes_t, messageType);
AT(kf_nvtx_event, message, nvtxEventAttributes_t, message);
AT(kf_nvtx_callbacks, functions_of, NvtxExportTableCallbacks, GetModuleFunctionTable);

#define SAME_CONSTANT(name, value) static_assert(int{CUPTI_##name} == (value));
#define SAME_CALL(name, number) static_assert(CUPTI_DRIVER_TRACE_CBID_##name == (number));
#define SAME_RUNTIME_CALL(name, number) static_assert(CUPTI_RUNTIME_TRACE_CBID_##name == (number));
#define SAME_FUNCTION(name, ...)                                                                   \
    static_assert(alike(decltype(kf_cupti_api::name){}, decltype(&cupti##name){}));
KF_CUPTI_CONSTANTS(SAME_CONSTANT)
KF_CUPTI_FUNCTIONS(SAME_FUNCTION)
KF_RUNTIME_CALLS(SAME_RUNTIME_CALL)
using event = CUpti_CallbackData;

AT(kf_cupti_event, correlation, event, correlationId);
AT(kf_cupti_resource, module, CUpti_ResourceData, resourceDescriptor);
AT(kf_cupti_module, size, CUpti_ModuleResourceData, cubinSize);
AT(kf_cupti_module, cubin, CUpti_ModuleResourceData, pCubin);
AT(kf_runtime_launch_arguments, block, cudaLaunchKernel_v7000_params, blockDim);
AT(kf_runtime_launch_arguments, dynamic_smem, cudaLaunchKernel_v7000_params, sharedMem);
AT(kf_runtime_launch_arguments, dynamic_smem, cudaLaunchCooperativeKernel_v9000_params, sharedMem);
AT(kf_runtime_launch_config, dynamic_smem, cudaLaunchConfig_t, dynamicSmemBytes);
NTH(0, cudaLaunchKernelExC_v11060, config);
NTH(0, cuCtxSynchronize_v2, ctx);

template <class Record>
struct same_activity {
    AT(kf_cupti_kernel, start, Record, start);
    AT(kf_cupti_kernel, end, Record, end);
    AT(kf_cupti_kernel, device, Record, deviceId);
    AT(kf_cupti_kernel, dynamic_smem, Record, dynamicSharedMemory);
    AT(kf_cupti_kernel, correlation, Record, correlationId);
    AT(kf_cupti_kernel, name, Record, name);
    AT(kf_cupti_kernel, carveout_bytes, Record, sharedMemoryExecuted);
    AT(kf_cupti_kernel, graph_node, Record, graphNodeId);
    static_assert(offsetof(kf_cupti_kernel, grid) == offsetof(Record, gridX));
    static_assert(offsetof(kf_cupti_kernel, block) == offsetof(Record, blockX));
};
template struct same_activity<CUpti_ActivityKernel5>;
template struct same_activity<CUpti_ActivityKernel10>;
#endif

KF_DRIVER_CALLS(SAME_CALL)
AT(kf_api_event, returning, event, callbackSite);
AT(kf_api_event, arguments, event, functionParams);
AT(kf_api_event, result, event, functionReturnValue);
AT(kf_api_event, symbol, event, symbolName);
AT(kf_api_event, context, event, context);

#define GEOMETRY(ours, theirs)                                                                     \
    static_assert(offsetof(ours, geometry.grid) == offsetof(theirs, gridDimX) &&                   \
                  offsetof(ours, geometry.block) == offsetof(theirs, blockDimX) &&                 \
                  offsetof(ours, geometry.dynamic_smem) == offsetof(theirs, sharedMemBytes))
GEOMETRY(kf_launch_arguments, cuLaunchKernel_params);
GEOMETRY(kf_launch_arguments, cuLaunchCooperativeKernel_params);
GEOMETRY(kf_node_parameters, CUDA_KERNEL_NODE_PARAMS_v1);
GEOMETRY(kf_node_parameters, CUDA_KERNEL_NODE_PARAMS_v3);
static_assert(sizeof(kf_node_parameters) == sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
static_assert(offsetof(kf_geometry, dynamic_smem) == offsetof(CUlaunchConfig, sharedMemBytes));
AT(kf_launch_arguments, stream, cuLaunchKernel_params, hStream);
AT(kf_launch_arguments, stream, cuLaunchCooperativeKernel_params, hStream);
AT(kf_launch_arguments, parameters, cuLaunchKernel_params, kernelParams);
AT(kf_launch_ex_arguments, parameters, cuLaunchKernelEx_params, kernelParams);
AT(kf_launch_ex_arguments, handle, cuLaunchKernelEx_params, f);
AT(kf_node_parameters, kernel, CUDA_KERNEL_NODE_PARAMS_v2, kern);
AT(kf_node_parameters, context, CUDA_KERNEL_NODE_PARAMS_v2, ctx);
static_assert(offsetof(kf_any_node_parameters, of) == offsetof(CUgraphNodeParams, kernel));
AT(kf_function_setting_arguments, value, cuFuncSetAttribute_params, value);
AT(kf_function_setting_arguments, attribute, cuFuncSetCacheConfig_params, config);
AT(kf_function_setting_arguments, attribute, cuKernelSetCacheConfig_params, config);
AT(kf_kernel_setting_arguments, handle, cuKernelSetAttribute_params, kernel);
AT(kf_kernel_setting_arguments, device, cuKernelSetAttribute_params, dev);

NTH(2, cuFuncGetAttribute, hfunc);
NTH(2, cuOccupancyMaxPotentialBlockSize, func);
NTH(2, cuOccupancyMaxPotentialBlockSizeWithFlags, func);
NTH(1, cuOccupancyMaxActiveBlocksPerMultiprocessor, func);
NTH(1, cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, func);
NTH(1, cuOccupancyAvailableDynamicSMemPerBlock, func);
NTH(1, cuOccupancyMaxPotentialClusterSize, func);
NTH(1, cuOccupancyMaxActiveClusters, func);
NTH(1, cuModuleLoad, fname);
NTH(2, cuLibraryGetKernel, name);
NTH(1, cuGraphInstantiateWithParams, hGraph);
NTH(1, cuGraphExecUpdate_v2, hGraph);
NTH(2, cuGraphExecChildGraphNodeSetParams, childGraph);
NTH(2, cuGraphExecKernelNodeSetParams_v2, nodeParams);
NTH(2, cuGraphExecNodeSetParams, nodeParams);
NTH(2, cuGraphNodeSetEnabled, isEnabled);
NTH(4, cuGraphAddKernelNode_v2, nodeParams);
NTH(4, cuGraphAddNode, nodeParams);
NTH(5, cuGraphAddNode_v2, nodeParams);
NTH(1, cuGraphLaunch, hStream);

static_assert(int{CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION} ==
              KF_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
static_assert(int{CU_GRAPH_NODE_TYPE_KERNEL} == KF_CU_GRAPH_NODE_TYPE_KERNEL);
static_assert(int{CU_GRAPH_NODE_TYPE_GRAPH} == KF_CU_GRAPH_NODE_TYPE_GRAPH);
static_assert(int{CU_GRAPH_NODE_TYPE_CONDITIONAL} == KF_CU_GRAPH_NODE_TYPE_CONDITIONAL);
// NOLINTEND(bugprone-sizeof-expression)

int main()
{
    return CU_STREAM_PER_THREAD != reinterpret_cast<CUstream>(KF_CU_STREAM_PER_THREAD);
}
