"""Write scikit-learn's own estimators: ``python tests/stored/write_sklearn.py FOLDER``.

Run it once under each series of scikit-learn that a release of fastfeat allows.
"""

import json
import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import fastfeat as ff

SEEN, UNSEEN = np.split(np.sin(np.arange(150).reshape(50, 3) ** 2), [40])
LABELS = SEEN[:, 0] + SEEN[:, 1] ** 2 > 0.5


def estimators():
    return {
        "logistic": LogisticRegression(),
        "forest": RandomForestClassifier(3, random_state=0),
        "boosted": GradientBoostingClassifier(n_estimators=2, random_state=0),
        "binned": HistGradientBoostingClassifier(max_iter=2, min_samples_leaf=2),
        "knn": ff.models.make_model("knn"),
        "mlp": MLPClassifier((3,), solver="lbfgs", alpha=1.0, random_state=0),
    }


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    for name, model in estimators().items():
        ff.models.save(model.fit(SEEN, LABELS), folder / f"{name}.model")
        expected[name] = model.predict_proba(UNSEEN).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n", encoding="utf-8")
