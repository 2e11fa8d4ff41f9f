/* A CUDA device by its ordinal, with no context made on it. */
#ifndef KF_PROBE_DEVICE_H
#define KF_PROBE_DEVICE_H

#include "driver/gpu.h"

typedef struct kf_device {
    const kf_cuda_api *cuda;
    kf_cu_device handle;
    kf_gpu gpu; /* the driver's figures and the table's */
} kf_device;

kf_status kf_device_open(int ordinal, kf_device *out, kf_error *error);

#endif
