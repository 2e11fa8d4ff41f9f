/* A kf_gpu from the driver. `out` is a whole struct of ours. */
#ifndef KF_DRIVER_GPU_H
#define KF_DRIVER_GPU_H

#include "driver/cuda_api.h"

#include <kernfit/model.h>

/* A whole device, from its attributes alone: this touches no context, and leaves the SM groups
 * unknown. */
kf_status kf_gpu_of_device(const kf_cuda_api *cuda, kf_cu_device device, kf_gpu *out,
                           kf_error *error);

/* The SMs that work in `context` may use: `device_sms`, or fewer in a green context. */
int32_t kf_context_sms(const kf_cuda_api *cuda, kf_cu_context context, int32_t device_sms);

/* What the current context has, with its SM groups. On a GPU with clusters, the first call in a
 * context loads a small module. */
kf_status kf_gpu_of_context(const kf_cuda_api *cuda, kf_gpu *out, kf_error *error);

#endif
