"""Kumar et al. (2025) on their six CWRU classes, tested as they test: on the training recordings.

python -m bench.kumar [--folds 5] [--figure build/kumar.png]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.signal import resample_poly
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import fastfeat as ff
from bench.timing import cpu_name, data_folder, show
from fastfeat.models.nn import kumar_pipeline

STRETCH = 15_000
WINDOW = 750
BASELINE = 97
# The first of each fault's four files, which differ in load and speed. The paper gives no position
# for its fourth class, and its sixth (0.014 in at 12 o'clock) was never published.
FAULTS = {"IR007": 105, "IR021": 209, "OR007@3": 144, "OR007@6": 130, "OR014@6": 197}
CLASSES = ["normal", *FAULTS]

PLAIN = {"n_layers": 1, "batch_norm": False}
PROPOSED = "BN Bi-GRU, 4 layers"
# Each network's changes to the preset, and the accuracy that the paper gives it.
NETWORKS = {
    "LSTM": (PLAIN | {"cell": "lstm", "bidirectional": False}, 84.90),
    "Bi-LSTM": (PLAIN | {"cell": "lstm"}, 86.80),
    "GRU": (PLAIN | {"bidirectional": False}, 82.92),
    "Bi-GRU": (PLAIN, 83.0),
    "BN Bi-GRU, 1 layer": ({"n_layers": 1}, 78.99),
    "BN Bi-GRU, 2 layers": ({"n_layers": 2}, 82.82),
    "BN Bi-GRU, 3 layers": ({"n_layers": 3}, 93.15),
    PROPOSED: ({}, 100.0),
}


def stretches() -> np.ndarray:
    """Four stretches of each class at 12 kHz: one of each fault's files, or of the one baseline."""

    def drive_end(number: int) -> np.ndarray:
        return ff.read(data_folder() / "cwru" / f"{number}.mat", channels=["DE"]).data[0]

    normal = ff.windows(resample_poly(drive_end(BASELINE), 1, 4), STRETCH)[:4]
    faulty = [drive_end(first + load)[:STRETCH] for first in FAULTS.values() for load in range(4)]
    return np.vstack([normal, *faulty])


def draw(path: Path, y: np.ndarray, probabilities: np.ndarray, tests: list[np.ndarray]) -> None:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    ConfusionMatrixDisplay.from_predictions(
        y, probabilities.argmax(axis=1), display_labels=CLASSES, ax=left, cmap="Blues"
    )
    left.tick_params(axis="x", labelrotation=30)
    left.set_title("Confusion matrix (paper: no errors)")
    rates = np.linspace(0, 1, 401)
    for k, name in enumerate(CLASSES):
        curves = [roc_curve(y[test] == k, probabilities[test, k])[:2] for test in tests]
        mean = np.mean([np.interp(rates, *curve) for curve in curves], axis=0)
        right.plot([0, *rates], [0, *mean], label=f"{name}: {np.trapezoid(mean, rates):.3f}")
    right.set(xlabel="False positive rate", ylabel="True positive rate")
    right.set_title("Mean ROC curves (paper: areas of 0.82 to 0.93)")
    right.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--figure", type=Path, default=Path("build/kumar.png"))
    options = parser.parse_args()

    modes = kumar_pipeline()[:2].transform(stretches())
    X = np.concatenate(ff.windows(modes, WINDOW).swapaxes(1, 2))
    y = np.repeat(np.arange(len(CLASSES)), len(X) // len(CLASSES))
    folds = list(StratifiedKFold(options.folds, shuffle=True, random_state=0).split(X, y))
    tests = [test for _, test in folds]
    print(f"Files: normal {BASELINE} (resampled),", end=" ")
    print(", ".join(f"{name} {first}-{first + 3}" for name, first in FAULTS.items()))
    print(f"{len(X)} windows of {WINDOW} samples, shuffled into {len(folds)} folds\n")

    print(f"{'Accuracy, %':<22}{'mean':>7}{'sd':>6}{'paper':>8}")
    for name, (changes, published) in NETWORKS.items():
        model = kumar_pipeline()[2:]
        model[-1].set_params(**changes)
        probabilities = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        accuracy = [100 * np.mean(probabilities[test].argmax(axis=1) == y[test]) for test in tests]
        spread = np.std(accuracy, ddof=1)
        print(f"{name:<22}{np.mean(accuracy):>7.2f}{spread:>6.2f}{published:>8.2f}", flush=True)

    print(f"\n{PROPOSED}: windows by predicted class, and AUROC (paper: 0.82 to 0.93)")
    for k, row in enumerate(confusion_matrix(y, probabilities.argmax(axis=1))):
        area = np.mean([roc_auc_score(y[test] == k, probabilities[test, k]) for test in tests])
        print(f"{CLASSES[k]:<9}{''.join(f'{count:>5}' for count in row)}{area:>9.3f}")
    draw(options.figure, y, probabilities, tests)
    print(f"\nFigures in {options.figure}. {time.process_time():.0f} s of CPU on {cpu_name()}")
    show(f"{PROPOSED}: accuracy on seen recordings", np.mean(accuracy), 99, unit="%")


if __name__ == "__main__":
    main()
