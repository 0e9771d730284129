"""Each kernel beside its peers, on real CWRU windows. ``python -m bench.kernels`` runs this."""

from functools import partial

import modewise
import numpy as np
import pytest
from PyEMD import EEMD

import fastfeat as ff
from bench import peers
from bench.races import OURS, race
from bench.recordings import FS, cwru_windows

BAND = (FS / 6, FS / 3)

lengths = pytest.mark.parametrize("n", [2048, 12_000])
precisions = pytest.mark.parametrize("dtype", ["float64", "float32"])
slow = pytest.mark.benchmark(min_rounds=2)
LIBEEMD = pytest.param(
    "libeemd", marks=pytest.mark.skipif(not peers.has_libeemd(), reason="no FASTFEAT_LIBEEMD")
)


@pytest.mark.parametrize("runner", [OURS, "blocked NumPy", "Numba"])
@precisions
@lengths
def test_statistics(benchmark, n, dtype, runner):
    x = cwru_windows(n).astype(dtype)
    if runner == "Numba":
        function, target = peers.numba_statistics(n, x.dtype.type, FS), 1
    elif runner == OURS:
        function, target = partial(ff.statistics, fs=FS, n_jobs=1), None
    else:
        function = partial(peers.blocked_statistics, fs=FS)
        target = 3.5 if (n, dtype) == (2048, "float64") else 3
    np.testing.assert_allclose(function(x), ff.statistics(x, fs=FS), rtol=1e-3, atol=1e-4)
    race(benchmark, f"13 statistics, {n:,}, {dtype}", runner, function, x, target)


@pytest.mark.parametrize("runner", [OURS, "blocked SciPy", "textbook SciPy"])
@precisions
@lengths
def test_envelope(benchmark, n, dtype, runner):
    function, target = {
        OURS: (partial(ff.envelope_spectrum, n_jobs=1), None),
        "blocked SciPy": (peers.blocked_envelope, 2 if n == 2048 else 1.6),
        "textbook SciPy": (peers.textbook_envelope, 4),
    }[runner]
    job, x = f"Envelope spectrum, {n:,}, {dtype}", cwru_windows(n).astype(dtype)
    race(benchmark, job, runner, partial(function, fs=FS, band=BAND), x, target)


@pytest.mark.parametrize("runner", [OURS, "blocked SciPy"])
@precisions
@lengths
def test_squared_envelope(benchmark, n, dtype, runner):
    function = partial(ff.envelope_spectrum, n_jobs=1) if runner == OURS else peers.blocked_envelope
    job, x = f"Squared envelope, {n:,}, {dtype}", cwru_windows(n).astype(dtype)
    race(benchmark, job, runner, partial(function, fs=FS, band=BAND, squared=True), x, 3)


def with_modewise(x):
    return [modewise.eemd(row[np.newaxis], FS, max_imfs=len(row).bit_length() - 2) for row in x]


def with_pyemd(x):
    # Its noise is a share of the range, where ours is a share of the standard deviation.
    return [
        EEMD(trials=100, noise_width=0.2 * row.std() / np.ptp(row), parallel=False, FIXE=10)(
            row, max_imf=len(row).bit_length() - 2
        )
        for row in x
    ]


@slow
@pytest.mark.parametrize("runner", [OURS, LIBEEMD, "modewise", "PyEMD"])
@lengths
def test_eemd(benchmark, n, runner):
    function, target = {
        OURS: (partial(ff.eemd, n_jobs=1), None),
        "libeemd": (partial(peers.libeemd, method="eemd", n_members=100), 8),
        "modewise": (with_modewise, 26),
        "PyEMD": (with_pyemd, None),
    }[runner]
    race(benchmark, f"EEMD, {n:,}", runner, function, cwru_windows(n, 1 + 4096 // n), target)


OTHERS = {
    "EEMD with S = 4": (partial(ff.eemd, s_number=4), "eemd", 100, 4),
    "CEEMDAN": (ff.ceemdan, "ceemdan", 100, 0),
    "EMD": (ff.emd, "eemd", 1, 0),
}


@slow
@pytest.mark.parametrize("runner", [OURS, LIBEEMD])
@lengths
@pytest.mark.parametrize("name", OTHERS)
def test_other_decompositions(benchmark, name, n, runner):
    ours, method, n_members, s_number = OTHERS[name]
    theirs = partial(peers.libeemd, method=method, n_members=n_members, s_number=s_number)
    x = cwru_windows(n, 1 + 409_600 // n_members // n)
    race(
        benchmark,
        f"{name}, {n:,}",
        runner,
        partial(ours, n_jobs=1) if runner == OURS else theirs,
        x,
        5,
    )
