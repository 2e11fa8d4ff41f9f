file(GLOB frame CONFIGURE_DEPENDS *.c)
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(REMOVE_ITEM frame ${CMAKE_CURRENT_SOURCE_DIR}/main.c)

list(TRANSFORM commands REPLACE "^.*/([a-z_]+)\\.c$" "COMMAND(\\1)\n" OUTPUT_VARIABLE lines)
string(JOIN "" lines ${lines})
file(CONFIGURE OUTPUT commands.inc CONTENT "${lines}")

# All but main, so that the man page and completion can be made from the same tables.
add_library(kernfit_cli_objects OBJECT ${frame} ${commands})
kernfit_configure(kernfit_cli_objects)
target_include_directories(kernfit_cli_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kernfit_cli_objects PUBLIC
  $<TARGET_NAME_IF_EXISTS:kernfit_check> $<TARGET_NAME_IF_EXISTS:kernfit_trace> kernfit_report)

add_executable(kernfit main.c)
kernfit_configure(kernfit)
target_link_libraries(kernfit PRIVATE kernfit_cli_objects)
