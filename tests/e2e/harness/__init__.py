"""What the end-to-end tests share. conftest.py hands most of it out as fixtures."""
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness.builds", "harness.kernels", "harness.lcov",
                               "harness.lines", "harness.oracles", "harness.processes",
                               "harness.profiles", "harness.recorder")

ROOT = Path(__file__).resolve().parents[3]
PROGRAMS = ROOT / "tests/e2e/programs"
COVTRACE = Path(os.environ.get("COVTRACE_TEST_BINARY", ROOT / "build/covtrace")).resolve()
SHARED = Path(os.environ.get("COVTRACE_TEST_SHARED", ROOT.parent / "shared")).resolve()
DEEPCHECK = SHARED / "deep-data/deepcheck"
