# kernfit_trace reads and judges traces; kernfit_audit is what `kernfit run` injects to write them.

file(GLOB trace CONFIGURE_DEPENDS *.c trace/*.c)
add_library(kernfit_trace STATIC ${trace})
kernfit_configure(kernfit_trace)
set_target_properties(kernfit_trace PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(kernfit_trace SYSTEM PUBLIC ${KERNFIT_DEPENDENCY_INCLUDES})
target_link_libraries(kernfit_trace PUBLIC kernfit_static)
target_link_libraries(kernfit_report PUBLIC kernfit_trace)

file(READ patch/patch.fatbin patch HEX)
string(REGEX REPLACE "(..)" "0x\\1," patch "${patch}")
file(CONFIGURE OUTPUT patch.inc CONTENT "${patch}\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS patch/patch.fatbin)

file(GLOB inject CONFIGURE_DEPENDS inject/*.c)
add_library(kernfit_audit MODULE ${inject})
kernfit_configure(kernfit_audit)
target_include_directories(kernfit_audit PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kernfit_audit PRIVATE kernfit_report)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/inject/exports.map)
# nodelete: it has a thread, so it must stay if the driver is unloaded.
target_link_options(kernfit_audit PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(kernfit_audit PROPERTIES
  C_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kernfit)
set_property(GLOBAL APPEND PROPERTY KERNFIT_PRIVATE_LIBRARIES kernfit_audit)
