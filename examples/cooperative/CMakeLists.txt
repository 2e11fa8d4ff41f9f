kernfit_gpu_test(cooperative cooperative.cu)
