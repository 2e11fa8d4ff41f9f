kernfit_pytest(docs test_docs.py)
kernfit_pytest(docs_gpu test_docs_gpu.py gpu)
