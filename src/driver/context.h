/* Working in a context without disturbing the caller's. */
#ifndef KF_DRIVER_CONTEXT_H
#define KF_DRIVER_CONTEXT_H

#include "driver/cuda_api.h"

#include <stdbool.h>

/* Makes `context` current, unless it is. Pass *pushed to kf_context_leave. */
static inline kf_status kf_context_enter(const kf_cuda_api *cuda, kf_cu_context context,
                                         bool *pushed, kf_error *error)
{
    kf_cu_context current = NULL;
    *pushed = false;
    if (cuda->CtxGetCurrent(&current) == 0 && current == context)
        return KF_OK;
    kf_status status = KF_CUDA(cuda, error, CtxPushCurrent, context);
    *pushed = status == KF_OK;
    return status;
}

static inline void kf_context_leave(const kf_cuda_api *cuda, bool pushed)
{
    kf_cu_context left;
    if (pushed)
        cuda->CtxPopCurrent(&left);
}

#endif
