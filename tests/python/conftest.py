"""Tests the checkout's package over the build tree's library; with no build, the installed one."""

import os
import sys

from support.toolchain import BUILD, ROOT

if (BUILD / "lib" / "libkernfit.so").exists():
    os.environ["KERNFIT_LIBRARY"] = str(BUILD / "lib" / "libkernfit.so")
    sys.path.insert(0, str(ROOT / "python"))
