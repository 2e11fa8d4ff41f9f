kernfit_test(probe_infer_test infer_test.c simulated.c)
kernfit_test(together_test together_test.c)
kernfit_gpu_test(probe_gpu_test gpu_test.c)
