kernfit_part(io file.c json.c utf8.c)
