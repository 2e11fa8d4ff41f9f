kernfit_pytest(html_pages test_pages.py)
