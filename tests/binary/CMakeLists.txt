kernfit_test(test_binary test_binary.c)
kernfit_test(test_stream test_stream.c)
kernfit_pytest(binary_cuobjdump test_cuobjdump.py)
