"""The whole pipeline of Kumar et al. (2025): EEMD, PCA across the modes, and a Bi-GRU."""

from sklearn.pipeline import Pipeline

from fastfeat.models.nn.bigru import BiGRUClassifier
from fastfeat.models.steps import EEMD, ModePCA, ModeSelector, UnitRange


def kumar_pipeline(random_state: int = 0) -> Pipeline:
    """The pipeline of Kumar et al. (2025), from raw windows to classes or labels."""
    return Pipeline(
        [
            ("scale", UnitRange()),
            ("eemd", EEMD(seed=random_state)),
            ("select", ModeSelector(8)),
            ("pca", ModePCA(2)),
            ("network", BiGRUClassifier.preset("kumar2025", random_state=random_state)),
        ]
    )
