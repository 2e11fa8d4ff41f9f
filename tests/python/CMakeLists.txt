kernfit_pytest(python host)
kernfit_pytest(python_triton with_triton)
kernfit_pytest(python_gpu gpu gpu)

# Lets an interpreter that was built without the sanitizer load a library that was built with it.
set_tests_properties(python python_triton python_gpu PROPERTIES
  ENVIRONMENT_MODIFICATION ASAN_OPTIONS=set:verify_asan_link_order=0:detect_leaks=0)
