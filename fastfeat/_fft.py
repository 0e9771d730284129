"""The only importer of an FFT library: pyFFTW, or SciPy's if FASTFEAT_FFT=scipy.

Kernels run one complex plan a row at a time. With ESTIMATE planning, that gives a window the same
bits in every run and at every place in a batch.
"""

import os
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy.fft

from fastfeat import _kernels
from fastfeat._kernels.transform import PythonTransform, Transform

BACKEND = os.environ.get("FASTFEAT_FFT") or "fftw"
if BACKEND not in ("fftw", "scipy"):
    raise ImportError(f"FASTFEAT_FFT must be fftw or scipy, got {BACKEND!r}")

# For whole arrays in Python code, SciPy's transforms need no plans and are about as fast.
fft, rfft, irfft = scipy.fft.fft, scipy.fft.rfft, scipy.fft.irfft

Plan = TypeVar("Plan")

_MAX_PLANS = 64
_MAX_PLANNED_SAMPLES = 2**22
# Lanes of float32 in AVX-512. A kernel may read this far past the end of a table.
WIDEST_VECTOR = 16

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of planning would inherit locks that nobody releases.
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


@dataclass(frozen=True)
class RealPlan:
    """What a kernel needs to transform ``n`` real samples."""

    n: int
    transform: Transform
    """Of length n / 2, or n if that is odd."""
    twiddles: np.ndarray
    """The cosines and the sines of 2 pi k / n, to one vector past k = n / 2."""


class SharedSpectra:
    """The spectra of a block of windows, left by the first kernel for those that follow."""

    def __init__(self, dtype: type[np.floating]) -> None:
        self._rows = np.empty((0, 0), dtype)

    @property
    def is_filled(self) -> bool:
        return self._rows.size > 0

    def rows(self, count: int, size: int) -> np.ndarray:
        """The memory, which the first caller must fill."""
        if not self.is_filled:
            self._rows = np.empty((count, size), self._rows.dtype)
        return self._rows


def fast_length(n: int) -> int:
    """A length of at least ``n`` that plans well. Estimated plans are slow with factors of 3."""
    return min(odd << (-(-n // odd) - 1).bit_length() for odd in (1, 5, 25))


def _cached(
    make: Callable[[int, type[np.floating]], Plan],
) -> Callable[[int, type[np.floating]], Plan]:
    """Keep recent plans, up to a number of them and a total length. One call may need three."""
    plans: OrderedDict[tuple[int, type[np.floating], str], Plan] = OrderedDict()

    def get(n: int, dtype: type[np.floating]) -> Plan:
        key = (n, dtype, _kernels.level)  # Bluestein's plans hold a kernel.
        with _lock:
            if key not in plans:
                while len(plans) > 2 and (
                    len(plans) >= _MAX_PLANS or sum(n for n, *_ in plans) > _MAX_PLANNED_SAMPLES
                ):
                    plans.popitem(last=False)
                plans[key] = make(n, dtype)
            plans.move_to_end(key)
            return plans[key]

    return get


@_cached
def real_plan(n: int, dtype: type[np.floating]) -> RealPlan:
    angles = 2 * np.pi / n * np.arange(n // 2 + 1 + WIDEST_VECTOR)
    twiddles = np.array([np.cos(angles), np.sin(angles)], dtype)
    return RealPlan(n, complex_plan(n if n % 2 else n // 2, dtype), twiddles)


@_cached
def complex_plan(n: int, dtype: type[np.floating]) -> Transform:
    complex_dtype = np.result_type(dtype, np.complex64)
    if BACKEND == "scipy":

        def run(source: memoryview, target: memoryview) -> None:
            np.frombuffer(target, complex_dtype)[:] = fft(np.frombuffer(source, complex_dtype))

        return PythonTransform(run, n, complex_dtype.itemsize)

    if _is_awkward(n):
        return _chirp_plan(n, dtype)

    import pyfftw

    from fastfeat._kernels.fftw import FFTWTransform

    # Planning only looks at the alignment of these: kernels bring buffers of their own.
    source, target = (pyfftw.empty_aligned(n, complex_dtype, n=64) for _ in range(2))
    return FFTWTransform(pyfftw.FFTW(source, target, flags=["FFTW_ESTIMATE"], threads=1))


def _is_awkward(n: int) -> bool:
    """Whether FFTW's estimated plan is slower than Bluestein's two transforms, as we measured."""
    rest = n
    for prime in (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31):
        while rest % prime == 0:
            rest //= prime
    return rest > 1 and 64 < n <= 3200


def _chirp_plan(n: int, dtype: type[np.floating]) -> Transform:
    length = fast_length(2 * n - 1)
    chirp = np.exp(-1j * np.pi / n * (np.arange(n) ** 2 % (2 * n)))
    wrapped = np.concatenate([chirp, np.zeros(length - 2 * n + 1), chirp[:0:-1]])
    response = fft(wrapped.conj()) / length
    parts = (table.view(np.float64).astype(dtype) for table in (chirp, response))
    return _kernels.for_dtype(np.dtype(dtype)).chirp.ChirpTransform(
        complex_plan(length, dtype), *parts
    )
