kernfit_program(decompress_only decompress_only.c)
target_include_directories(decompress_only SYSTEM PRIVATE ${KERNFIT_DEPENDENCY_INCLUDES})

add_test(NAME bench_inspect
  COMMAND ${KERNFIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/bench_inspect.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
set_tests_properties(bench_inspect PROPERTIES LABELS bench SKIP_RETURN_CODE 77 RUN_SERIAL ON)
