"""Write one small file of each stored kind: ``python tests/stored/write.py FOLDER``.

Run it once for each new format, and never again for an old one.
"""

import json
import sys
from pathlib import Path

import numpy as np

import fastfeat as ff

FEATURE_MODELS = ("default", "mclust", "mda", "rebmix-em")
WINDOWS = np.sin(np.outer([0.1, 0.9, 2.3], np.arange(256)) ** 1.2)


def scores(model, table):
    """Of every seventh row or, for a network, of WINDOWS."""
    X = table[model.estimator.columns].to_numpy()[::7] if model.estimator.columns else WINDOWS
    for step in model.steps:
        X = step.transform(X)
    return model.estimator.predict_proba(X).tolist()


def write(folder):
    fleet = ff.datasets.simulated(labels=["healthy", "outer"], n_bearings=3, rpms=[1800])
    table = ff.extract(fleet)
    for name in ("table.parquet", "table.csv", "parts"):
        ff.extract(fleet, out=folder / name)
    result = ff.evaluate(table, "logistic", n_splits=3, features="stats")
    result.save_splits(folder / "splits.json")

    network = ff.models.kumar_pipeline().set_params(
        eemd__n_members=2, network__n_layers=1, network__hidden_size=2, network__epochs=1
    )
    models = {"kumar": ff.train(fleet, network, window=256, hop=12_000, n_splits=0)}
    for name in FEATURE_MODELS:
        features = None if name == "default" else "stats__rms,stats__kurtosis"
        models[name] = ff.train(table, name, features=features, n_splits=2)
    for name, model in models.items():
        model.save(folder / f"{name}.model")
    expected = {
        "shape": table.shape,
        "sums": table.filter(like="__").sum().to_dict(),
        "macro_auroc": result.macro_auroc.tolist(),
        "scores": {name: scores(model, table) for name, model in models.items()},
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
