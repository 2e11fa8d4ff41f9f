kernfit_part(model base.c sized.c verdict.c)
