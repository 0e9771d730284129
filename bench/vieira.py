"""Vieira et al. (2025) on CWRU: their features, forest and SVM, and the leakage ladder.

Run as ``python -m bench.vieira``. The forest takes a few minutes.
"""

import pandas as pd
from sklearn.svm import SVC

import fastfeat as ff
from bench.timing import data_folder, show

STATISTICS = ("rms", "peak_to_peak", "kurtosis", "skewness", "crest_factor")
FEATURES = [*(f"stats__{name}" for name in STATISTICS), "faults"]
# The authors' tuned models, with the mean and sd of macro AUROC that their notebooks give.
PUBLISHED = {
    "forest": ("forest", 0.855, 0.074),
    "SVM": (SVC(C=166, gamma="scale"), 0.760, 0.109),
}


def main() -> None:
    recordings = ff.datasets.cwru(data_folder() / "cwru")
    table = ff.extract(recordings, [ff.Statistics(), ff.FaultBands(recipe="vieira2025")])
    results = {
        name: ff.evaluate(
            table, model, "cwru", features=FEATURES, name=name, ladder=name == "forest"
        )
        for name, (model, _, _) in PUBLISHED.items()
    }
    results["default"] = ff.evaluate(ff.extract(recordings), cv="cwru", ladder=True)

    print(f"{'100 splits':<36}{'ours':<18}{'95% interval':<16}published")
    for name, result in results.items():
        ours = f"{result.macro_auroc.mean():.3f} ± {result.macro_auroc.std():.3f}"
        interval = "{:.2f} to {:.2f}".format(*result.interval)
        published = "{:.3f} ± {:.3f}".format(*PUBLISHED[name][1:]) if name in PUBLISHED else ""
        what = f"the paper's features, {name}" if published else "fastfeat's defaults"
        print(f"{what:<36}{ours:<18}{interval:<16}{published}")
    compared = ff.evaluation.compare(*results.values()).drop(columns="leaky")
    print(f"\n{compared.round(3).to_string()}")
    ladders = pd.DataFrame({name: results[name].ladder.mean() for name in ("forest", "default")})
    print(f"\nLeakage ladder\n{ladders.round(3)}\n")

    gap = abs(results["forest"].macro_auroc.mean() - PUBLISHED["forest"][1])
    show("The forest's distance from the published macro AUROC", gap, 0.03, unit="", at_most=True)
    show("The forest on seen recordings", ladders["forest"].iloc[-1], 0.99, unit="")


if __name__ == "__main__":
    main()
