kernfit_benchmark(bench_scans scans.cu)
kernfit_benchmark(bench_barrier barrier.cu)
