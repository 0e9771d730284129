"""Models by name. Each one's libraries are imported when it is asked for."""

import importlib
from typing import Any

CLASSIC = ("logistic", "forest", "svm", "knn", "mlp")
MIXTURES = ("mclust", "mda", "rebmix", "rebmix-em", "lda", "qda")
NETWORKS = ("kumar", "bigru", "gru", "bilstm", "lstm", "wdcnn", "wdcnn-spectrum", "wdcnn-envelope")
MODELS = (*CLASSIC, *MIXTURES, *NETWORKS)

# What ``tune=True`` tries.
GRIDS: dict[str, dict[str, list[Any]]] = {
    "logistic": {"C": [0.001, 0.01, 0.1, 1.0, 10.0, 100.0]},
    "forest": {"max_features": ["sqrt", 0.5], "min_samples_split": [2, 19, 60]},
    "svm": {"svc__C": [0.1, 1.0, 10.0, 100.0], "svc__gamma": ["scale", 0.001]},
    "knn": {"kneighborsclassifier__n_neighbors": [1, 3, 7, 15]},
    "mlp": {"mlpclassifier__alpha": [0.001, 0.1, 10.0]},
}


def make_model(name: str, seed: int = 0) -> Any:
    """An unfitted scikit-learn classifier, which scales its own features where that matters.

    Parameters
    ----------
    name
        One of ``MODELS``. "forest" has the settings that Vieira et al. tuned on CWRU.
    seed
        The seed of whatever is random in it.
    """
    name = check_name(name)
    if name in (*CLASSIC, "default"):
        return _classic(name, seed)
    package = "mixture" if name in MIXTURES else "nn"
    return importlib.import_module(f"fastfeat.models.{package}").named(name, seed)


def check_name(name: str) -> str:
    """A model's name as ``MODELS`` spells it, or "default"."""
    plain = name.strip().lower()
    if plain not in (*MODELS, "default"):
        raise ValueError(f"there is no model {name!r}: choose from {', '.join(MODELS)}")
    return plain


def default_model(columns: list[str]) -> tuple[Any, list[str]]:
    """The model for a table's feature columns when none is named, and the columns it reads.

    Fault-frequency scores mean the same on every bearing, while other features mostly tell
    bearings apart. So where the table has them, they are used alone, under a strong penalty.
    """
    scores = [name for name in columns if is_fault_score(name)]
    model = make_model("logistic")
    return (model.set_params(C=0.01, calibrate=True), scores) if scores else (model, columns)


def is_fault_score(column: str) -> bool:
    """Whether a column is a fault-frequency score, and not an amplitude that depends on gain."""
    return column.startswith("faults__") and "_peak" not in column


def _classic(name: str, seed: int) -> Any:
    if name in ("logistic", "default"):
        from fastfeat.models.logistic import Logistic

        return Logistic()

    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    if name == "forest":
        return RandomForestClassifier(
            200, criterion="log_loss", max_depth=46, min_samples_split=19, random_state=seed
        )
    classifiers = {
        "svm": SVC(),
        "knn": KNeighborsClassifier(weights="distance", algorithm="brute"),
        "mlp": MLPClassifier((64,), solver="lbfgs", alpha=1.0, max_iter=1000, random_state=seed),
    }
    return make_pipeline(StandardScaler(), classifiers[name])
