"""A folder of WAV files to a table of statistics, as people write it without fastfeat."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.stats
from scipy.io import wavfile


def read_windows(path: Path, n: int) -> tuple[int, np.ndarray]:
    fs, samples = wavfile.read(path)
    x = samples[: len(samples) // n * n].reshape(-1, n) / 32768
    return fs, x - x.mean(axis=1, keepdims=True)


def with_scipy(folder: Path, out: Path, n: int) -> None:
    """The same 13 statistics, vectorised over the windows of each file."""
    frames = []
    for path in sorted(folder.rglob("*.wav")):
        fs, x = read_windows(path, n)
        size = np.abs(x)
        rms, sra = np.sqrt(np.mean(x**2, axis=1)), np.mean(np.sqrt(size), axis=1) ** 2
        peak, mean = size.max(axis=1), size.mean(axis=1)
        kurtosis = scipy.stats.kurtosis(x, axis=1, fisher=False)
        power, f = np.abs(np.fft.rfft(x))[:, 1:] ** 2, np.fft.rfftfreq(n, 1 / fs)[1:]
        total = power.sum(axis=1)
        centre, square = power @ f / total, power @ f**2 / total
        columns = {
            "path": str(path),
            "start": np.arange(len(x)) * n,
            "rms": rms,
            "sra": sra,
            "kurtosis": kurtosis,
            "skewness": scipy.stats.skew(x, axis=1),
            "peak_to_peak": np.ptp(x, axis=1),
            "crest_factor": peak / rms,
            "impulse_factor": peak / mean,
            "margin_factor": peak / sra,
            "shape_factor": rms / mean,
            "kurtosis_factor": kurtosis / rms**4,
            "frequency_center": centre,
            "rms_frequency": np.sqrt(square),
            "root_variance_frequency": np.sqrt(square - centre**2),
        }
        frames.append(pd.DataFrame(columns))
    pd.concat(frames, ignore_index=True).to_parquet(out)


def with_tsfresh(folder: Path, out: Path, n: int, processes: int) -> None:
    """Its 8 comparable features. With 0 ``processes`` it starts none."""
    import tsfresh

    x = np.concatenate([read_windows(path, n)[1] for path in sorted(folder.rglob("*.wav"))])
    long = pd.DataFrame({"window": np.repeat(np.arange(len(x)), x.shape[1]), "value": x.ravel()})
    plain = ["root_mean_square", "kurtosis", "skewness", "maximum", "minimum", "absolute_maximum"]
    spectral = {"fft_aggregated": [{"aggtype": "centroid"}, {"aggtype": "variance"}]}
    tsfresh.extract_features(
        long,
        column_id="window",
        default_fc_parameters=dict.fromkeys(plain) | spectral,
        n_jobs=processes,
        disable_progressbar=True,
    ).to_parquet(out)


if __name__ == "__main__":
    with_scipy(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
