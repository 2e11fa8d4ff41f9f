kernfit_gpu_test(table_read table_read.cu)
kernfit_gpu_test(table_read_plain plain.cu)
