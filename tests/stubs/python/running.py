"""Runs mypy's stubtest inside the host, against the modules that it has installed."""

import os
import sys
from pathlib import Path

sys.path.append(os.environ["MYPY_PACKAGES"])

from mypy import stubtest

stubs = Path(os.environ["MYPYPATH"])
modules = sorted(it.stem for it in stubs.iterdir() if it.stem != "__builtins__")
allowed = str(Path(__file__).with_name("allowed.txt"))
if stubtest.test_stubs(stubtest.parse_options([*modules, "--allowlist", allowed])):
    raise AssertionError("the stubs differ from the running modules")
