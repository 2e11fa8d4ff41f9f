kernfit_part(io file.c json.c size.c utf8.c)
