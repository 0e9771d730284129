"""Time the array functions on inputs that nobody tuned to, against plain NumPy and SciPy.

Each cell is how many times as fast we are, on one thread. None should be under 1.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.fft
import scipy.signal
from threadpoolctl import threadpool_limits

import fastfeat as ff
from bench import peers
from bench.timing import cpu_name, least_seconds, show
from tests.reference import emd as emd_twin

FS = 12_000
BAND = (1_000, 5_000)
Function = Callable[[np.ndarray], object]


def as_rows(x: np.ndarray) -> np.ndarray:
    return x.reshape(-1, x.shape[-1]).astype(
        np.float32 if x.dtype == np.float32 else float, copy=False
    )


def plain_flags(x: np.ndarray) -> object:
    """Less than quality_flags does: non-finite, flat, and a count of samples at the extremes."""
    low, high = x.min(axis=-1, keepdims=True), x.max(axis=-1, keepdims=True)
    return np.isfinite(x).all(axis=-1), low == high, ((x == low) | (x == high)).sum(axis=-1)


def plain_velocity(x: np.ndarray) -> object:
    f = scipy.fft.rfftfreq(x.shape[-1], 1 / FS)
    keep = (f >= 10) & (f <= 1000)
    spectrum = scipy.fft.rfft(x * scipy.signal.get_window("hann", x.shape[-1]))[..., keep]
    return np.sqrt((np.abs(spectrum / f[keep]) ** 2).sum(axis=-1))


def plain_spectral_kurtosis(x: np.ndarray) -> object:
    frames = ff.windows(x, 128, hop=32) * scipy.signal.get_window("hann", 128)
    power = np.abs(scipy.fft.rfft(frames)) ** 2
    return (power**2).mean(axis=-2) / power.mean(axis=-2) ** 2 - 2


# Ours, the plain way, the shortest window, and the most samples that the plain way gets.
JOBS: dict[str, tuple[Function, Function, int, float]] = {
    "statistics": (
        partial(ff.statistics, fs=FS, n_jobs=1),
        lambda x: peers.blocked_statistics(as_rows(x), FS),
        0,
        np.inf,
    ),
    "Statistics": (
        ff.Statistics(fs=FS, n_jobs=1).transform,
        lambda x: peers.blocked_statistics(as_rows(x), FS),
        0,
        np.inf,
    ),
    "envelope": (
        partial(ff.envelope_spectrum, fs=FS, band=BAND, n_jobs=1),
        lambda x: peers.blocked_envelope(as_rows(x), FS, BAND),
        0,
        np.inf,
    ),
    "squared": (
        partial(ff.envelope_spectrum, fs=FS, band=BAND, squared=True, n_jobs=1),
        lambda x: peers.blocked_envelope(as_rows(x), FS, BAND, squared=True),
        0,
        np.inf,
    ),
    "flags": (partial(ff.quality_flags, n_jobs=1), plain_flags, 0, np.inf),
    "velocity": (partial(ff.velocity_rms, fs=FS, unit="g", n_jobs=1), plain_velocity, 4000, np.inf),
    "sp. kurt.": (
        partial(ff.spectral_kurtosis, fs=FS, n_jobs=1),
        plain_spectral_kurtosis,
        1000,
        2e6,
    ),
    "emd": (
        partial(ff.emd, n_imfs=3, n_sifts=3, n_jobs=1),
        lambda x: [emd_twin.emd(row, 3, n_sifts=3) for row in as_rows(x)],
        0,
        3e5,
    ),
}


def inputs() -> Iterator[tuple[str, np.ndarray]]:
    noise = np.random.default_rng(1).standard_normal
    for count, n in (
        *[(1, 64), (1, 1000), (1_000_000, 64), (200, 1009), (50, 5000), (9, 25_600), (9, 19_683)],
        *[(4, 49_999), (4, 2 * 10_007), (1, 256_081), (1, 1_000_003), (1, 10_000_000)],
    ):
        yield f"{count:,} x {n:,}", noise((count, n))
    yield "float32, 50 x 5,000", noise((50, 5000), dtype=np.float32)
    yield "int16, 50 x 5,000", (3000 * noise((50, 5000))).astype(np.int16)
    yield "90% overlap", ff.windows(noise(30_000), 5000, hop=500)
    yield "16 channels of views", ff.windows(noise((16, 10_000)), 5000, hop=2500)
    yield "time on the slow axis", noise((5000, 50)).T
    smooth = np.sin(np.arange(250_000) / 300).reshape(50, 5000)
    yield "smooth", smooth
    yield "clipped", np.clip(smooth + 0.01 * noise(smooth.shape), -0.5, 0.5)


def main() -> None:
    print(cpu_name())
    print(f"{'':<24}", *(f"{name:>10}" for name in JOBS))
    worst = np.inf
    for label, x in inputs():
        cells = []
        for ours, plain, shortest, most in JOBS.values():
            if x.shape[-1] < shortest or x.size > most:
                cells.append(f"{'-':>10}")
                continue
            rounds = 2 if x.size > 5e5 else 5 if x.size > 5e3 else 50
            seconds = least_seconds({"ours": partial(ours, x), "plain": partial(plain, x)}, rounds)
            worst = min(worst, seconds["plain"] / seconds["ours"])
            cells.append(f"{seconds['plain'] / seconds['ours']:>10.1f}")
        print(f"{label:<24}", *cells, flush=True)
    show("The worst cell", worst, 1)

    noise = np.random.default_rng(2).standard_normal(1_000_000)
    for name, (ours, *_) in JOBS.items():
        shapes = {"one": noise[:100_000], "longer": noise, "more": noise.reshape(10, -1)}
        seconds = least_seconds({k: partial(ours, x) for k, x in shapes.items()}, rounds=3)
        longer, more = (seconds[k] / seconds["one"] for k in ("longer", "more"))
        print(
            f"{name:<12} ten times the length: {longer:4.1f} x the time; the windows: {more:4.1f} x"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
