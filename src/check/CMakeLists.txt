file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kernfit_check STATIC ${sources})
kernfit_configure(kernfit_check)
target_link_libraries(kernfit_check PUBLIC kernfit_report)
# The reports of check and diff call back into this library.
target_link_libraries(kernfit_report PUBLIC kernfit_check)
