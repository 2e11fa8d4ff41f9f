add_test(NAME bench_check
         COMMAND ${KERNFIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/bench_check.py $<TARGET_FILE:kernfit>)
set_tests_properties(bench_check PROPERTIES LABELS bench RUN_SERIAL ON TIMEOUT ${KERNFIT_TEST_TIMEOUT})
