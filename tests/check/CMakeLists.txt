kernfit_pytest(check_cmake test_cmake.py)
