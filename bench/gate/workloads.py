"""What the gate counts. This file uses public names only, so that it runs on other commits too."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import fastfeat as ff

FS = 12_000
BAND = (2_000, 4_000)


def noise(*shape: int) -> np.ndarray:
    # The one stream that NumPy promises never to change.
    return np.random.RandomState(0).standard_normal(shape)


def vibration(count: int, n: int) -> np.ndarray:
    """Windows of ringing impacts at 107 Hz, a shaft line at 30 Hz, noise and an offset."""
    t = np.arange(count * n) / FS
    since_impact = t % (1 / 107.3)
    impacts = np.exp(-900 * since_impact) * np.sin(2 * np.pi * 3100 * since_impact)
    x = impacts + 0.2 * np.sin(2 * np.pi * 29.95 * t) + 0.2 * noise(count * n) + 0.05
    return x.reshape(count, n)


def text_file(folder: Path, rows: np.ndarray) -> Path:
    np.savetxt(folder / "signals.csv", rows, "%.5f", ",")
    return folder / "signals.csv"


def workloads(folder: Path) -> dict[str, Callable[[], object]]:
    short, long = vibration(256, 2048), vibration(40, 12_000)
    rows = noise(600, 6) + 3 * (np.arange(600) % 3)[:, np.newaxis]
    machine = {"fs": FS, "rpm": 1797, "geometry": "6205", "n_jobs": 1}
    statistics = partial(ff.statistics, fs=FS, n_jobs=1)
    envelope = partial(ff.envelope_spectrum, fs=FS, band=BAND, n_jobs=1)
    return {
        "statistics": partial(statistics, short),
        "statistics, float32": partial(statistics, long.astype(np.float32)),
        "envelope": partial(envelope, short),
        "squared envelope, float32": partial(envelope, long.astype(np.float32), squared=True),
        "EMD": partial(ff.emd, short[:8], n_jobs=1),
        "EEMD with S = 4": partial(ff.eemd, short[0], n_members=6, s_number=4, n_jobs=1),
        "CEEMDAN": partial(ff.ceemdan, short[0], n_members=6, n_jobs=1),
        "VMD": partial(ff.vmd, short[:2], n_jobs=1),
        "sample entropy": partial(ff.sample_entropy, short[:16], n_jobs=1),
        "permutation entropy": partial(ff.permutation_entropy, short, scales=2, n_jobs=1),
        "dispersion entropy": partial(ff.dispersion_entropy, short, n_jobs=1),
        "Spectrum": partial(ff.Spectrum(fs=FS, n_jobs=1).transform, short),
        "WaveletPackets": partial(ff.WaveletPackets(n_jobs=1).transform, short[:64]),
        "quality flags": partial(ff.quality_flags, np.tile(short, (8, 1)), n_jobs=1),
        "quality flags, coarse": partial(ff.quality_flags, np.round(6 * long), n_jobs=1),
        "FaultBands": partial(ff.FaultBands(**machine).transform, long),
        "FaultEvidence": partial(ff.FaultEvidence(**machine).transform, long[:8]),
        "Levels": partial(ff.Levels(**machine, unit="g").transform, long[:16]),
        "kurtogram": partial(ff.kurtogram, long[:8], fs=FS, n_jobs=1),
        "spectral kurtosis": partial(ff.spectral_kurtosis, long, fs=FS, n_jobs=1),
        "order tracking": partial(ff.order_track, long, fs=FS, rpm=[1700, 1900], n_jobs=1),
        "prime length": partial(statistics, short[:, :1009]),
        "one second at 25.6 kHz": partial(statistics, short[:250].reshape(-1, 25_600)),
        "text file": partial(ff.read, text_file(folder, long[:4].T)),
        "Mclust": partial(ff.models.Mclust(3, n_jobs=1).fit, rows),
        "Rebmix": partial(ff.models.Rebmix(5).fit, rows),
    }
