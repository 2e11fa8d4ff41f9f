/* The required calls that fake_driver.c leaves out. */
#include "driver/cuda_api.h"

#define UNSUPPORTED(name, suffix, ...)                                                             \
    __attribute__((weak)) int cu##name##suffix(void);                                              \
    int cu##name##suffix(void)                                                                     \
    {                                                                                              \
        return KF_CU_ERROR_NOT_SUPPORTED;                                                          \
    }

KF_CUDA_REQUIRED(UNSUPPORTED)
