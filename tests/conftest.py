import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from fastfeat import _kernels

# For tests' helpers and bench/. It comes last, so that an installed fastfeat is the one tested.
sys.path.append(str(Path(__file__).parents[1]))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(params=_kernels.LEVELS)
def simd(request, monkeypatch):
    """Run the test on every SIMD build that this processor can run."""
    monkeypatch.setattr(_kernels, "level", request.param)
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder that holds the real recordings, in cwru/ and samples/."""
    if "FASTFEAT_DATA" not in os.environ:
        pytest.skip("FASTFEAT_DATA is not set")
    return Path(os.environ["FASTFEAT_DATA"])
