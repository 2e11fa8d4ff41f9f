/* The inside of a kf_function, which never changes after its look-up. */
#ifndef KF_DRIVER_FUNCTION_H
#define KF_DRIVER_FUNCTION_H

#include "driver/cuda_api.h"
#include "model/sized.h"

#include <kernfit/live.h>

#include <pthread.h>
#include <stdbool.h>

#define KF_LOOKUP_FLOOR KF_SIZE_TO(kf_lookup, symbol)

struct kf_function {
    const kf_cuda_api *cuda;
    kf_cu_function handle;
    kf_cu_context context;
    kf_cu_device device;
    kf_gpu gpu;
    kf_kernel kernel;
    uint64_t code_hash;
    int32_t carveout; /* at the look-up: a percentage, or KF_DEFAULT */

    char *name;          /* owned, and kernel.name; NULL in a passing look-up */
    kf_cu_module module; /* owned, or NULL */
    bool retained;       /* we hold the device's primary context */
};

/* A look-up that allocates nothing and needs no closing, for use within one call. It reads code
 * only where the driver's count of blocks leaves barriers out. */
kf_status kf_function_glance(void *handle, const kf_lookup *lookup, kf_function *out,
                             kf_error *error);

/* Guards the attributes of a function, which every handle and thread shares. */
pthread_mutex_t *kf_function_lock(kf_cu_function handle);

/* Whether a launch can carry its own carve-out. If not, launches borrow the function's under its
 * lock. */
static inline bool kf_carveout_per_launch(const kf_cuda_api *cuda)
{
    return cuda->version >= 12050;
}

#endif
