kernfit_gpu_test(example_simulation herd.cu)
