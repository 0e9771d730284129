"""Each kernel beside its peers, on real CWRU windows. ``python -m bench.kernels`` runs this."""

import itertools
from functools import partial

import EntropyHub
import modewise
import numpy as np
import pytest
import vmdpy
from PyEMD import EEMD

import fastfeat as ff
from bench import peers
from bench.peers import VMD_OPTIONS
from bench.races import OURS, race, race_older
from bench.recordings import FS, cwru_windows
from fastfeat import _kernels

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
    run, function, target = {
        OURS: (race, partial(ff.statistics, n_jobs=1), None),
        "blocked NumPy": (race, peers.blocked_statistics, 3.5 if x[0].nbytes == 2048 * 8 else 3),
        "Numba": (race_older, peers.numba_statistics, 1),
    }[runner]
    job = f"13 statistics, {n:,}, {dtype}"
    values = run(benchmark, job, runner, partial(function, fs=FS), x, target)
    np.testing.assert_allclose(values, ff.statistics(x, fs=FS), rtol=1e-3, atol=1e-4)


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


@pytest.mark.parametrize("is_ours", [True, False])
@pytest.mark.parametrize("n", [20_480, 25_600, 48_000, 51_200])
@pytest.mark.parametrize("job", ["13 statistics", "Envelope spectrum"])
def test_one_second(benchmark, job, n, is_ours):
    ours, peer, theirs, target = {
        "13 statistics": (ff.statistics, "blocked NumPy", peers.blocked_statistics, 3.6),
        "Envelope spectrum": (
            partial(ff.envelope_spectrum, band=BAND),
            "blocked SciPy",
            partial(peers.blocked_envelope, band=BAND),
            2,
        ),
    }[job]
    runner, function = (OURS, partial(ours, n_jobs=1)) if is_ours else (peer, theirs)
    race(benchmark, f"{job}, {n:,}", runner, partial(function, fs=FS), cwru_windows(n), target)


def with_new_noise(decompose, **options):
    """A seed for each call, so that no call finds its noise drawn already."""
    seeds = itertools.count()
    return lambda x: decompose(x, seed=next(seeds), n_jobs=1, **options)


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
    is_wide = _kernels.level == "avx512"
    # The peers take one window at a time, so the slow ones get fewer.
    function, count, target = {
        OURS: (with_new_noise(ff.eemd), 16, None),
        "libeemd": (partial(peers.libeemd, method="eemd", n_members=100), 2, 15 if is_wide else 11),
        "modewise": (with_modewise, 1 + 4096 // n, 52 if is_wide else 38),
        "PyEMD": (with_pyemd, 1, None),
    }[runner]
    race(benchmark, f"EEMD, {n:,}", runner, function, cwru_windows(n, count), target)


OTHERS = {
    "EEMD with S = 4": (with_new_noise(ff.eemd, s_number=4), "eemd", 100, 4),
    "CEEMDAN": (with_new_noise(ff.ceemdan), "ceemdan", 100, 0),
    "EMD": (partial(ff.emd, n_jobs=1), "eemd", 1, 0),
}


@slow
@pytest.mark.parametrize("runner", [OURS, LIBEEMD])
@lengths
@pytest.mark.parametrize("name", OTHERS)
def test_other_decompositions(benchmark, name, n, runner):
    ours, method, n_members, s_number = OTHERS[name]
    theirs = partial(peers.libeemd, method=method, n_members=n_members, s_number=s_number)
    x = cwru_windows(n, 1 + 409_600 // n_members // n)
    race(benchmark, f"{name}, {n:,}", runner, ours if runner == OURS else theirs, x, 5)


@slow
@pytest.mark.parametrize("runner", [OURS, "vmdrs-py", "vmdpy"])
@lengths
def test_vmd(benchmark, n, runner):
    run, function, target = {
        OURS: (race, partial(ff.vmd, n_jobs=1), None),
        "vmdrs-py": (race_older, peers.vmdrs, 50),
        "vmdpy": (race, lambda x: [vmdpy.VMD(row, *VMD_OPTIONS, 1e-7)[0] for row in x], None),
    }[runner]
    run(benchmark, f"VMD, {n:,}", runner, function, cwru_windows(n, 9), target)


@lengths
def test_vmd_is_converged(n):
    for x in cwru_windows(n, 9):
        modes, _, centres = vmdpy.VMD(x, *VMD_OPTIONS, 1e-13)
        # A window that is still moving at vmdpy's cap is compared after as many iterations.
        ours, _ = ff.vmd(x, max_iterations=len(centres) - 1 if len(centres) >= 499 else 500)
        assert np.abs(ours - modes[centres[-1].argsort()]).max() < 1e-3 * x.std()


def with_entropyhub(function, **options):
    return lambda x: [np.ravel(function(row, **options)[0])[-1] for row in x]


# Each peer's function, how many windows it gets, and our target.
ENTROPY_PEERS = {
    "sample": {"antropy": (peers.antropy_sample, 9, 30)},
    "permutation": {
        "antropy": (peers.antropy_permutation, None, 3),
        "EntropyHub": (with_entropyhub(EntropyHub.PermEn, m=3), 2, 100),
    },
    "dispersion": {"EntropyHub": (with_entropyhub(EntropyHub.DispEn, c=6), 2, 100)},
}


@slow
@pytest.mark.parametrize(
    ("kind", "runner"), [(k, r) for k, own in ENTROPY_PEERS.items() for r in (OURS, *own)]
)
@lengths
def test_entropy(benchmark, n, kind, runner):
    ours = partial(getattr(ff, f"{kind}_entropy"), n_jobs=1)
    usual = (ours, 9 if kind == "sample" else None, None)
    function, count, target = ENTROPY_PEERS[kind].get(runner, usual)
    x = cwru_windows(n, count)
    # EntropyHub has its own order for equal samples.
    rtol = 1e-3 if (kind, runner) == ("permutation", "EntropyHub") else 1e-12
    run = race_older if runner == "antropy" else race
    values = run(benchmark, f"{kind.capitalize()} entropy, {n:,}", runner, function, x, target)
    np.testing.assert_allclose(values, ours(x), rtol)


@pytest.mark.parametrize("is_ours", [True, False])
@lengths
@pytest.mark.parametrize("name", ["WaveletPackets", "Spectrum"])
def test_family(benchmark, name, n, is_ours):
    library = {
        "WaveletPackets": ("pywt.dwt alone", peers.blocked_packets),
        "Spectrum": ("SciPy rfft alone", peers.blocked_transform),
    }
    ours = getattr(ff, name)(fs=FS, n_jobs=1).transform
    runner, function = (OURS, ours) if is_ours else library[name]
    race(benchmark, f"{name}, {n:,}", runner, function, cwru_windows(n), round(1 / 1.2, 2))
