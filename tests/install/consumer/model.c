#include <kernfit/model.h>

#include <stdio.h>

int main(void)
{
    kf_gpu gpu = KF_GPU_INIT;
    kf_kernel kernel = KF_KERNEL_INIT;
    kf_wishes wishes = KF_WISHES_INIT;
    kf_launch launch = KF_LAUNCH_INIT;
    kernel.regs = 32;
    if (kf_gpu_find("rtx-3090", &gpu) != KF_OK ||
        kf_plan(&gpu, &kernel, &wishes, &launch, NULL) != KF_OK)
        return 1;
    printf("%u blocks of %u\n", launch.grid.x, launch.block.x);
    return 0;
}
