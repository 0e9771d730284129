"""Bearing-wise splits, ROC scores, tuning, and the experiments that show a leak."""

from fastfeat.evaluation.checks import Audit
from fastfeat.evaluation.fitting import fit_model
from fastfeat.evaluation.leaky import LeakySplit
from fastfeat.evaluation.predictions import score_predictions
from fastfeat.evaluation.protocols import Protocol
from fastfeat.evaluation.result import Evaluation, compare
from fastfeat.evaluation.run import audit, evaluate
from fastfeat.evaluation.splits import BearingSplit

__all__ = [
    "Audit",
    "BearingSplit",
    "Evaluation",
    "LeakySplit",
    "Protocol",
    "audit",
    "compare",
    "evaluate",
    "fit_model",
    "score_predictions",
]
