"""Write a WDCNN, and bare estimators that hold feature families and splitters.

``python tests/stored/write_pipelines.py FOLDER``. Run it once for each new model format, and never
again for an old one.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import fastfeat as ff

FS = 4096
BEARINGS = np.arange(12) // 2
LABELS = np.where(BEARINGS % 2, "outer", "healthy")
# Each window has an offset of its own, so that it matters whether a family removes the mean.
WINDOWS = np.sin(np.outer(np.linspace(0.1, 2.3, 12), np.arange(FS)) ** 1.2) + 1 + BEARINGS[:, None]


def pipelines():
    families = {
        "statistics": ff.Statistics(fs=FS),
        "modes": ff.Modes(fs=FS, n_imfs=2, n_members=2),
        "fault-bands": ff.FaultBands(fs=FS, rpm=1800, geometry="6205"),
    }
    families["union"] = make_union(families["statistics"], families["fault-bands"])
    made = {
        name: make_pipeline(family, StandardScaler(), ff.models.make_model("logistic"))
        for name, family in families.items()
    }
    search = make_pipeline(ff.Statistics(fs=FS), StandardScaler(), LogisticRegression())
    grid = {"logisticregression__alpha": [10, 1]}
    return made | {"search": GridSearchCV(search, grid, cv=ff.BearingSplit(2))}


def write(folder):
    expected = {}
    for name, model in pipelines().items():
        model.fit(WINDOWS, LABELS, **({"groups": BEARINGS} if name == "search" else {}))
        ff.models.save(model, folder / f"{name}.model")
        expected[name] = model.predict_proba(WINDOWS).tolist()
    splitters = [ff.evaluation.Protocol("cwru", 4), ff.evaluation.LeakySplit("window", 3)]
    ff.models.save(splitters, folder / "splitters.model")

    fleet = ff.datasets.simulated(labels=["healthy", "outer"], n_bearings=3, rpms=[1800])
    network = ff.models.WDCNNClassifier("envelope", epochs=1, crop=128)
    trained = ff.train(fleet, network, window=FS, hop=12_000, n_splits=0)
    trained.save(folder / "wdcnn.model")
    expected["wdcnn"] = trained.estimator.predict_proba(WINDOWS - WINDOWS.mean(1)[:, None]).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
