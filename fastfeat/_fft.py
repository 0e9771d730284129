"""The only importer of an FFT library: pyFFTW, or SciPy's if FASTFEAT_FFT=scipy.

Kernels run one complex plan for each window. With ESTIMATE planning, that gives a window the same
bits in every run and at every place in a batch. Where such plans are poor, FFTW transforms short
rows and our kernels join them.
"""

import math
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import scipy.fft

from fastfeat import _kernels
from fastfeat._kernels.transform import PythonTransform, Transform

BACKEND = os.environ.get("FASTFEAT_FFT") or "fftw"
if BACKEND not in ("fftw", "scipy"):
    raise ImportError(f"FASTFEAT_FFT must be fftw or scipy, got {BACKEND!r}")

# For whole arrays in Python code, SciPy's transforms need no plans and are about as fast.
fft, rfft, irfft = scipy.fft.fft, scipy.fft.rfft, scipy.fft.irfft

# FFTW has fast code for the primes up to 13. Past 200, Bluestein's algorithm beats a direct DFT.
_SLOW_PRIMES = [n for n in range(17, 200) if all(n % factor for factor in range(2, 15))]
# Longer ones leave the cache once they are padded, and FFTW does as well.
_LONGEST_CHIRP = 2**16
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


def _cached[Plan](
    make: Callable[[int, type[np.floating]], Plan],
) -> Callable[[int, type[np.floating]], Plan]:
    """Keep recent plans, up to a number of them and a total length. One call may need three."""
    plans: OrderedDict[tuple[int, type[np.floating], str], Plan] = OrderedDict()

    def get(n: int, dtype: type[np.floating]) -> Plan:
        key = (n, dtype, _kernels.level)  # Plans can hold kernels.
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

    radices = _radices(n)
    if radices is None:
        return _chirp_plan(n, dtype)

    import pyfftw

    from fastfeat._kernels.fftw import FFTWTransform

    # Planning only looks at the layout of these: kernels bring buffers of their own.
    source, target = (pyfftw.empty_aligned(n, complex_dtype, n=64) for _ in range(2))
    width = n // math.prod(radices)
    decimated, rows = source.reshape(width, *radices).T, target.reshape(*radices[::-1], width)
    plan: Transform = FFTWTransform(
        pyfftw.FFTW(decimated, rows, flags=["FFTW_ESTIMATE"], threads=1)
    )
    for radix in radices:
        plan = _kernels.for_dtype(np.dtype(dtype)).radix.RadixTransform(plan, radix, width)
        width *= radix
    return plan


def _radices(n: int) -> list[int] | None:
    """The steps that join FFTW's short transforms into one of ``n``, innermost first.

    None where Bluestein's algorithm is faster. The limits here were measured, but are the same on
    every processor: timing plans as they are made would change the last bits between runs.
    """
    radices: list[int] = []
    width = n
    for prime in reversed(_SLOW_PRIMES):
        # A step takes 8 columns at once, so a large radix pays only across enough of them.
        while width % prime == 0 and (prime < 64 or width // prime >= prime // 25 + 1):
            radices.insert(0, prime)
            width //= prime
    is_one_column = width == 1 < n  # The first step would then use one lane of each vector.
    is_rough = _without_factors(width, (2, 3, 5, 7, 11, 13)) > 1
    if (is_one_column or is_rough) and n <= _LONGEST_CHIRP:
        return None
    # Estimated plans fall behind past the first cache, and sooner with a high power of two.
    if width <= 4096 or (width < 8000 and width % 64):
        return radices
    while width > (2560 if _without_factors(width, (2,)) in (1, 5) else 400):
        radix = 5 if width % 25 == 0 else next((r for r in (3, 5, 4) if width % r == 0), None)
        if radix is None:
            break
        radices.insert(0, radix)
        width //= radix
    return radices


def _without_factors(n: int, factors: Iterable[int]) -> int:
    for factor in factors:
        while n % factor == 0:
            n //= factor
    return n


def _chirp_plan(n: int, dtype: type[np.floating]) -> Transform:
    length = fast_length(2 * n - 1)
    chirp = np.exp(-1j * np.pi / n * (np.arange(n) ** 2 % (2 * n)))
    wrapped = np.concatenate([chirp, np.zeros(length - 2 * n + 1), chirp[:0:-1]])
    response = fft(wrapped.conj()) / length
    parts = (table.view(np.float64).astype(dtype) for table in (chirp, response))
    return _kernels.for_dtype(np.dtype(dtype)).chirp.ChirpTransform(
        complex_plan(length, dtype), *parts
    )
