kernfit_program(audit_launcher launcher.cu)
if(TARGET audit_launcher)
  add_test(NAME audit_overhead
           COMMAND ${KERNFIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/overhead.py ${PROJECT_BINARY_DIR})
  set_tests_properties(audit_overhead PROPERTIES
    LABELS bench SKIP_RETURN_CODE 77 RUN_SERIAL ON TIMEOUT ${KERNFIT_TEST_TIMEOUT})
endif()
