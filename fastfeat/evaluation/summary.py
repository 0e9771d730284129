"""An evaluation as plain values, and as text."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from fastfeat.evaluation.experiments import rung_names
from fastfeat.evaluation.interval import LEVEL

if TYPE_CHECKING:
    from fastfeat.evaluation.result import Evaluation

FORMAT = 1


def as_dict(result: "Evaluation") -> dict[str, Any]:
    scores = result.scores

    def summary(position: int) -> dict[str, Any]:
        mean, std, low, high, rate = scores.iloc[position].tolist()
        return {"mean": mean, "std": std, "interval": [low, high], "detection_rate": rate}

    def by_column(table: pd.DataFrame | None) -> dict[str, Any] | None:
        if table is None:
            return None
        return {str(k): {"mean": v.mean(), "std": v.std(ddof=0)} for k, v in table.items()}

    tuning = None if result.tuning is None else result.tuning.astype({"settings": str})
    return {
        "format": FORMAT,
        "model": result.model,
        "scheme": result.plan.name,
        "leaky": result.leaky,
        "n_splits": result.n_splits,
        "labels": result.labels,
        "macro_auroc": summary(0) | {"values": result.macro_auroc.tolist()},
        "auroc": {label: summary(1 + index) for index, label in enumerate(result.labels)},
        "detection": summary(-1) if result.has_detection else None,
        "interval_level": LEVEL,
        "false_alarm_rate": result.false_alarm_rate,
        "confusion": result.confusion.to_dict("index"),
        "by_bearing": result.by_bearing.to_dict("records"),
        "ladder": by_column(result.ladder),
        "curve": by_column(result.curve),
        "tuning": None if tuning is None else tuning.to_dict("records"),
        "audit": {
            "warnings": result.audit.warnings,
            "passed": result.audit.passed,
            "classes": result.audit.classes.to_dict("index"),
            "copies": result.audit.copies.to_dict("records"),
            "metadata": result.audit.metadata.to_dict("index"),
        },
        "rows": result.rows | {"left_out_per_split": result.plan.left_out().tolist()},
        "notes": result.notes,
        "settings": result.settings,
    }


def as_text(result: "Evaluation") -> str:
    headings = ["AUROC", "sd", "95% from", "to", f"found at {result.false_alarm_rate:.3g} FPR"]
    blocks = [
        "\n".join(filter(None, [result.headline, result.leak_warning])),
        result.scores.to_string(header=headings, float_format="{:.3f}".format, col_space=7),
    ]
    for title, table in (("Test set", result.ladder), ("Training bearings a class", result.curve)):
        if table is not None:
            means = pd.DataFrame({"macro AUROC": table.mean(), "sd": table.std(ddof=0)})
            if table is result.ladder:
                means.index = rung_names(table)
            means = means.rename_axis(index=None, columns=title)
            blocks.append(means.to_string(float_format="{:.3f}".format))
    worst = result.by_bearing[result.by_bearing["auroc"] < 0.9995].head(3)
    weakest = ", ".join(f"{row.bearing} ({row.auroc:.2f})" for row in worst.itertuples())
    lines = [f"Weakest bearings, by AUROC: {weakest}."] if weakest else []
    lines += [*result.notes, *(f"Audit: {warning}" for warning in result.audit.warnings)]
    return "\n\n".join([*blocks, "\n".join(lines)])
