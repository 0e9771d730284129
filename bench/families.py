"""What each feature family costs, and what it alone scores on unseen CWRU bearings.

``costs`` times each through its function, its transformer and ``extract``, on real and on awkward
windows. ``scores`` takes a few minutes. Arguments after that choose among the families' names.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fastfeat as ff
from bench.recordings import FS, cwru_windows
from bench.timing import cpu_name, data_folder, least_seconds
from fastfeat.features import FeatureFamily, make_family

MACHINE = {"fs": FS, "rpm": 1797, "geometry": "6205"}


def entropies(x: np.ndarray, n_jobs: int) -> object:
    functions = (ff.sample_entropy, ff.permutation_entropy, ff.dispersion_entropy)
    return [function(x, scales=3, n_jobs=n_jobs) for function in functions]


# Each with its default options, and with the array function that does most of its work.
FAMILIES: dict[str, tuple[FeatureFamily, Callable[..., object] | None]] = {
    "stats": (ff.Statistics(fs=FS), partial(ff.statistics, fs=FS)),
    "faults": (ff.FaultBands(**MACHINE), None),
    "evidence": (ff.FaultEvidence(**MACHINE), None),
    "levels": (ff.Levels(**MACHINE, unit="g"), None),
    "spectrum": (ff.Spectrum(fs=FS), None),
    "wavelets": (ff.WaveletPackets(), None),
    "entropy": (ff.Entropy(), entropies),
    **{
        f"modes, {method}": (ff.Modes(fs=FS, method=method), partial(function, **{count: 8}))
        for method, function, count in (
            ("emd", ff.emd, "n_imfs"),
            ("vmd", ff.vmd, "n_modes"),
            ("eemd", ff.eemd, "n_imfs"),
            ("ceemdan", ff.ceemdan, "n_imfs"),
        )
    },
}


def inputs(samples: int) -> dict[str, np.ndarray]:
    """About ``samples`` of each kind, and at least one window."""
    signal = np.tile(cwru_windows(FS).ravel(), 4)
    real = {
        f"{n:,}": signal[: max(1, samples // n) * n].reshape(-1, n)
        for n in (256, 2048, 12_000, 120_000)
    }
    second = real["12,000"]
    levels = np.round(second / second.std(axis=1, keepdims=True) * 2).astype(np.int16)
    return real | {"quantised": levels, "constant": np.full(second.shape, 0.1)}


def costs(names: list[str]) -> None:
    print(f"{cpu_name()}, one thread, µs a window. The last two columns have 12,000 samples.")
    rows = {}
    for name in names:
        family, function = FAMILIES[name]
        family.set_params(n_jobs=1)
        for kind, x in inputs(int(min(2e6, 3e7 / family.cost))).items():
            if name in ("faults", "evidence", "levels") and x.shape[1] < FS:
                continue  # Too few turns of the shaft.
            if family.cost > 1000 and x.shape[1] > FS:
                continue  # Seconds for each window.
            manifest = pd.DataFrame({"signal": [x.ravel()], **MACHINE})
            ways = {"function": partial(function, x, n_jobs=1)} if function else {}
            ways["transformer"] = partial(family.transform, x)
            ways["extract"] = partial(ff.extract, manifest, [family], window=x.shape[1], n_jobs=1)
            for way, seconds in least_seconds(ways, rounds=2).items():
                rows.setdefault((name, way), {})[kind] = seconds / len(x) * 1e6
    print(pd.DataFrame(rows).T.to_string(float_format="{:,.1f}".format, na_rep="-"))


def scores(names: list[str]) -> None:
    recordings = ff.datasets.cwru(data_folder() / "cwru")
    print(f"{'Macro AUROC':<16}{'columns':>8}{'logistic':>16}{'95% interval':>16}")
    for name in names:
        # The manifest has each recording's own rate, speed and bearing.
        family = make_family(FAMILIES[name][0].prefix, FAMILIES[name][0].options())
        table = ff.extract(recordings, [family])
        result = ff.evaluate(table, "logistic", "cwru", features=family.prefix)
        score = f"{result.macro_auroc.mean():.2f} ± {result.macro_auroc.std():.2f}"
        interval = "{:.2f} to {:.2f}".format(*result.interval)
        print(f"{name:<16}{len(family.names()):>8}{score:>16}{interval:>16}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["costs", "scores"])
    parser.add_argument("names", nargs="*", default=list(FAMILIES))
    options = parser.parse_args()
    with threadpool_limits(1):
        {"costs": costs, "scores": scores}[options.part](options.names)
