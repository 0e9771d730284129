"""``fastfeat evaluate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import fastfeat as ff
from fastfeat._files import suffix, write_json
from fastfeat.cli.options import NOTHING_KNOWN, Flag, Jobs, Known
from fastfeat.cli.output import check_outputs, progress_bar
from fastfeat.errors import import_extra
from fastfeat.signal.quality import DROP_FLAGS

if TYPE_CHECKING:
    from fastfeat.evaluation import Evaluation


def evaluate(
    table: str,
    /,
    *,
    model: str = "default",
    features: str | None = None,
    test: str | None = None,
    cv: str | None = None,
    n_splits: int | None = None,
    test_bearings: int | None = None,
    tune: Flag = False,
    nested: bool | None = None,
    ladder: bool | None = None,
    curve: bool | None = None,
    importance: Flag = False,
    false_alarm_rate: float = 0.05,
    drop_flags: str = ",".join(DROP_FLAGS),
    allow_confounds: Flag = False,
    predictions: Path | None = None,
    window: str | None = None,
    seed: int = 0,
    jobs: Jobs = None,
    save_splits: Path | None = None,
    report: Path | None = None,
    json: Path | None = None,
    known: Known = NOTHING_KNOWN,
) -> None:
    """Audit a table, and score a model on bearings that it has never seen.

    Example: `fastfeat evaluate plant.parquet --model default,forest --report plant.html`

    Parameters
    ----------
    table
        A table from extract, with bearing and label columns. A network also takes recordings.
    model
        logistic, forest, svm, knn, mlp; mclust, mda, rebmix, rebmix-em, lda, qda; or a network
        such as wdcnn or kumar. Several, joined by commas, are compared with the first. The default
        is logistic regression. Where the table has fault scores, it reads those and your own.
    features
        The families (stats), columns or patterns that the model reads, joined by commas.
    test
        Another data set's table. The model is trained on all of TABLE and scored on this.
    cv
        bearing; a protocol (cwru, uored, paderborn, hust); a .json file of saved splits; or a leaky
        split (window, recording, condition). By default the data set's protocol, or else bearing.
    n_splits
        By default 100, or 10 for a network.
    test_bearings
        Split by bearing, and test this many of each class. By default a third.
    tune
        Choose the model's settings from its grid.
    nested
        Tune anew inside each training side. That is how --tune works, except under a published
        protocol or with too few bearings. --no-nested tunes once, on a few splits set aside.
    ladder
        Score on unseen bearings and on ever leakier test sets. On with --report, which shows it for
        each model, except for networks.
    curve
        Score against the number of training bearings. On with --report, except for networks.
    importance
        Rank the first model's features by the score lost when each is shuffled.
    false_alarm_rate
        Where to read the detection rate off the ROC curve.
    drop_flags
        Leave out the windows that have one of these quality flags.
    allow_confounds
        Go on where the sample rate, the window length or missing features give the label away.
    predictions
        Score this file in place of a model. Its columns are split, row and one for each label.
    window
        For a network on recordings: samples (4096) or a duration (250ms). By default 1s.
    seed
        Seeds the splits and the model.
    save_splits
        Write the splits here as JSON, for other frameworks and for --cv.
    report
        Write a self-contained HTML report here.
    json
        Write the scores, the audit and the settings here.
    """
    from fastfeat.evaluation.cross_validation import usual_splits
    from fastfeat.extraction.run import table_of
    from fastfeat.models.names import NETWORKS, checked_model

    names = [checked_model(name) for name in model.split(",")]
    only_networks = NETWORKS.keys() >= set(names)
    if not only_networks and (window or known != NOTHING_KNOWN):
        raise ValueError("only a network reads recordings: run `fastfeat extract` on them first")
    fitting = (features, test, tune, nested, ladder, curve, importance)
    if predictions and (model != "default" or any(fitting)):
        raise ValueError("--predictions takes the place of a model: leave out the model's options")
    if test_bearings is not None and cv not in (None, "bearing"):
        raise ValueError(f"--test-bearings goes with --cv bearing, not with --cv {cv}")
    if test and (cv or save_splits or not (n_splits is test_bearings is None)):
        raise ValueError("--test is the one set to score on: leave out the options for splits")
    inputs = [table, test, cv, predictions, known.assets]
    check_outputs(inputs, save_splits=save_splits, report=report, json=json)

    # Models are compared on the same splits, so the slowest one sets their number.
    count = min(map(usual_splits, names)) if n_splits is None else n_splits
    shared: dict[str, Any] = {"false_alarm_rate": false_alarm_rate, "drop_flags": drop_flags}
    if test:
        shared["test"] = test
    elif test_bearings is not None:
        shared["cv"] = ff.BearingSplit(count, test_size=test_bearings, random_state=seed)
    else:
        shared |= {"cv": cv, "n_splits": n_splits if suffix(cv or "") == ".json" else count}
    if only_networks:
        import_extra("torch", "nn")  # Before the recordings are read, which may take long.
        rows, recordings = table_of(table, [], window=window, n_jobs=jobs, **vars(known))
        if recordings is not None and "signal" in recordings and not predictions:
            rows, shared["window"] = recordings, window  # These have no files to read again.
    else:
        rows = ff.tables.read_table(table)

    results: list[Evaluation] = []
    for name in [] if predictions else names:
        wanted = bool(report) and name not in NETWORKS
        with progress_bar(name) as progress:
            result = ff.evaluate(
                rows,
                name,
                features=features if only_networks or name not in NETWORKS else None,
                tune=tune or bool(nested),
                nested=nested,
                ladder=bool(report or not results) and (wanted if ladder is None else ladder),
                curve=not results and (wanted if curve is None else curve),
                importance=importance and not results,
                allow_confounds=allow_confounds,
                seed=seed,
                n_jobs=jobs,
                progress=progress,
                **shared,
            )
        results.append(result)
    if predictions:
        results.append(ff.evaluation.score_predictions(rows, predictions, seed=seed, **shared))
    _show(results, save_splits, report, json)


def _show(
    results: list[Evaluation], save_splits: Path | None, report: Path | None, json: Path | None
) -> None:
    first, *others = results
    print(first)
    found = first.to_dict()
    if others:
        comparison = ff.evaluation.compare(first, *others)
        shown = comparison if first.leaky else comparison.drop(columns="leaky")
        print(f"\n{shown.rename_axis(None).to_string(float_format='{:.3f}'.format)}")
        found["comparison"] = comparison.reset_index().to_dict("records")
    if json:
        write_json(json, found)
    if save_splits:
        first.save_splits(save_splits)
    if report:
        ff.report.write_report(first, report, others=others)
        print(f"\nReport: {report}")
