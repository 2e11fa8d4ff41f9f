kernfit_part(probe gpu_file.c)
