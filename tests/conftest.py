import os
from pathlib import Path

import pytest
from hypothesis import settings

from fastfeat import _kernels

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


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
