foreach(part space offline online cache)
  kernfit_test(tune_${part}_test ${part}_test.c)
endforeach()
kernfit_gpu_test(tune_gpu_test gpu_test.cu)
