kernfit_benchmark(bench_live live.cu)
