"""Bearing-wise splits, ROC scores, tuning, and the experiments that show a leak."""

from fastfeat.evaluation.checks import Audit, audit
from fastfeat.evaluation.comparison import compare
from fastfeat.evaluation.leaky import LeakySplit
from fastfeat.evaluation.predictions import score_predictions
from fastfeat.evaluation.protocols import Protocol
from fastfeat.evaluation.result import Evaluation
from fastfeat.evaluation.run import evaluate
from fastfeat.evaluation.splits import BearingSplit
from fastfeat.evaluation.trial import fit_model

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
