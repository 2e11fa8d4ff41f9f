// Calls into each part of the library, so that a static link needs every dependency.
#include <kernfit/kernfit.h>

#include <cstdio>

int main(int, char **argv)
{
    kf_gpu gpu = KF_GPU_INIT;
    kf_binary *binary = nullptr;
    kf_error error;
    if (kf_gpu_open("rtx-3090", &gpu, &error) != KF_OK ||
        kf_binary_read(argv, 1, nullptr, &binary, &error) != KF_OK) {
        std::puts(error.message);
        return 1;
    }
    std::printf("%d SMs, %zu kernels\n", gpu.sms, kf_binary_entry_count(binary));
    kf_binary_free(binary);
    kf_tune_table_free(nullptr);
    return 0;
}
