/* The little of CUPTI that we use, as it has been since CUDA 11.0. See calls.h. */
#ifndef KF_INJECT_CUPTI_API_H
#define KF_INJECT_CUPTI_API_H

#include "inject/calls.h"

/* Each NAME is KF_CUPTI_NAME here, and CUPTI_NAME in cupti.h. */
#define KF_CUPTI_CONSTANTS(X)                                                                      \
    X(ERROR_MAX_LIMIT_REACHED, 12)                                                                 \
    X(ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, 39)                                                \
    X(CB_DOMAIN_DRIVER_API, 1)                                                                     \
    X(CB_DOMAIN_RUNTIME_API, 2)                                                                    \
    X(CB_DOMAIN_RESOURCE, 3)                                                                       \
    X(CBID_RESOURCE_CONTEXT_DESTROY_STARTING, 2)                                                   \
    X(CBID_RESOURCE_MODULE_LOADED, 6)                                                              \
    X(ACTIVITY_KIND_CONCURRENT_KERNEL, 10)                                                         \
    X(ACTIVITY_FLAG_FLUSH_FORCED, 1)

#define KF_CUPTI_ENUMERATOR(name, value) KF_CUPTI_##name = (value),
enum { KF_CUPTI_CONSTANTS(KF_CUPTI_ENUMERATOR) };

#define KF_CUPTI_OLDEST_VERSION 13 /* CUDA 11.0 */
#define KF_CUPTI_12_VERSION 19

typedef struct kf_cupti_event {
    kf_api_event api;
    uint32_t context_id;
    void **correlation_data; /* 64 bits, which are ours for the length of the call */
    uint32_t correlation;
} kf_cupti_event;

typedef struct kf_cupti_module {
    uint32_t id;
    size_t size;
    const char *cubin;
} kf_cupti_module;

typedef struct kf_cupti_resource {
    kf_cu_context context;
    kf_cu_stream stream;
    const kf_cupti_module *module;
} kf_cupti_resource;

/* The start of a kernel's activity record, which later versions only add to. */
typedef struct kf_cupti_kernel {
    uint32_t kind;
    uint32_t skipped_0[3];
    uint64_t start;
    uint64_t end;
    uint64_t skipped_1;
    uint32_t device;
    uint32_t skipped_2[2];
    kf_dim3 grid;
    kf_dim3 block;
    uint32_t static_smem;
    uint32_t dynamic_smem;
    uint32_t skipped_3[2];
    uint32_t correlation;
    uint64_t skipped_4;
    const char *name;
    uint32_t skipped_5[7];
    uint32_t carveout_bytes;
    uint64_t graph_node;
} kf_cupti_kernel;

typedef void (*kf_tool_callback)(void *user, int domain, uint32_t id, const void *event);
typedef void (*kf_cupti_give_buffer)(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void (*kf_cupti_take_buffer)(kf_cu_context, uint32_t stream, uint8_t *buffer, size_t size,
                                     size_t used);

/* X(name after "cupti", parameters...) */
#define KF_CUPTI_FUNCTIONS(X)                                                                      \
    X(GetVersion, uint32_t *)                                                                      \
    X(GetTimestamp, uint64_t *)                                                                    \
    X(GetResultString, int, const char **)                                                         \
    X(Subscribe, void **, kf_tool_callback, void *)                                                \
    X(EnableCallback, uint32_t, void *, int, uint32_t)                                             \
    X(ActivityRegisterCallbacks, kf_cupti_give_buffer, kf_cupti_take_buffer)                       \
    X(ActivityEnable, int)                                                                         \
    X(ActivityDisable, int)                                                                        \
    X(ActivityGetNextRecord, uint8_t *, size_t, const kf_cupti_kernel **)                          \
    X(ActivityFlushAll, uint32_t)

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define KF_TOOL_MEMBER(name, ...) int (*name)(__VA_ARGS__);
#define KF_TOOL_NAME(name, ...) #name,

typedef struct kf_cupti_api {
    KF_CUPTI_FUNCTIONS(KF_TOOL_MEMBER)
} kf_cupti_api;

#endif
