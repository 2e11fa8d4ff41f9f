kernfit_part(probe census.c census_file.c counter.c device.c gpu_file.c green.c infer.c open.c probe.c
             row.c stand_in.c)
