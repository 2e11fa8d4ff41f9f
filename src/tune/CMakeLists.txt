file(GLOB sources CONFIGURE_DEPENDS *.c)
kernfit_part(tune ${sources})
