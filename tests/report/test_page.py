import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from bench.toy import toy_table
from tests.report.pages import Page


@pytest.fixture(scope="module")
def result():
    found = ff.evaluate(
        toy_table(), n_splits=6, tune=True, nested=False, ladder=True, curve=True, importance=True
    )
    return replace(found, loss_curves=[{"training": [2, 1, 0.5], "validation": [2, 1.5, 1.4]}])


def test_the_report_is_one_offline_page_with_every_part(result, tmp_path):
    rival = ff.evaluate(toy_table(), "knn", n_splits=6, ladder=True)
    ff.report.write_report(result, tmp_path / "r.html", others=[rival])
    page = Page(tmp_path / "r.html")
    assert page.tags.count("svg") == 9
    assert page.is_offline
    for expected in (
        f"{result.macro_auroc.mean():.3f} ± {result.macro_auroc.std():.3f}",
        f"{rival.macro_auroc.mean():.3f}",
        *result.by_bearing["bearing"],
        *("Leakage ladder", "Number of training bearings", "Tuning", "Audit", "Seed"),
        *("Which features matter", "toy__inner", "Macro F1"),
        "Model knn, over 6 splits",
        "Flagged windows: 0 of 240",
        f"fastfeat {ff.__version__}",
    ):
        assert expected in page.text
    assert "LEAKY" not in page.text
    assert not re.search(r"\bnan\b", page.text)


def test_figures_draw_the_results_numbers(result):
    figures = ff.report.figures(result)
    assert list(figures) == ["roc", "spread", "confusion", "ladder", "curve", "loss", "importance"]
    x, y = figures["roc"].axes[0].lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(result.auroc["inner"].mean(), abs=0.005)
    assert figures["spread"].axes[0].lines[0].get_xdata().tolist() == result.macro_auroc.tolist()
    assert figures["curve"].axes[0].lines[0].get_ydata().tolist() == result.curve.mean().tolist()
    bars = figures["importance"].axes[0].patches
    assert [bar.get_width() for bar in bars] == result.importance["importance"].tolist()
    cells = [text.get_text().split()[0] for text in figures["confusion"].axes[0].texts]
    assert cells == [str(count) for count in result.confusion.to_numpy().ravel() if count]


def test_the_comparison_draws_each_results_numbers_under_its_own_name():
    results = [ff.evaluate(toy_table(), features=own, n_splits=4) for own in ("toy__?", "toy")]
    figure = ff.report.plot_comparison(*results)
    inner, *_, auroc, accuracy, f1, seconds = figure.axes
    names = [label.get_text() for label in auroc.get_yticklabels()]
    assert names == ["default (6 of toy)", "default (8 of toy)"]
    for number, result in enumerate(results):
        x, y = inner.lines[number].get_data()
        assert np.trapezoid(y, x) == pytest.approx(result.auroc["inner"].mean(), abs=0.005)
        drawn = [ax.lines[2 * number].get_xdata() for ax in (auroc, accuracy, f1, seconds)]
        expected = [result.macro_auroc, result.accuracy, result.macro_f1, result.fit_seconds]
        np.testing.assert_array_equal(drawn, expected)


def test_pdf_figures_embed_truetype_fonts(result, tmp_path):
    for figure in (ff.report.figures(result)["roc"], ff.report.plot_comparison(result)):
        figure.savefig(tmp_path / "figure.pdf")
        content = (tmp_path / "figure.pdf").read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content


def test_a_leaky_report_says_so_on_the_page_and_on_every_figure(tmp_path):
    leaky = ff.evaluate(toy_table(), cv="window", n_splits=1, ladder=True)
    ff.report.write_report(leaky, tmp_path / "r.html")
    text = Page(tmp_path / "r.html").text
    assert "These splits are leaky" in text
    assert "No bearing and no recording" not in text
    assert all("LEAKY" in figure.get_suptitle() for figure in ff.report.figures(leaky).values())


@pytest.mark.parametrize("name", ['"><b onclick=x>--></svg>', r"$\oops$ & {{ 7*7 }} 内圈"])
def test_names_from_users_files_stay_text(name, tmp_path):
    table = toy_table(("healthy", name, "outer"))
    copy = table[table["recording"] == f"{name}-0/0"].assign(recording=name)
    result = ff.evaluate(pd.concat([table, copy]), n_splits=3, name=name)
    with warnings.catch_warnings(action="error"):  # Such as of glyphs that a font lacks.
        ff.report.write_report(result, tmp_path / "r.html", title=name)
    page = Page(tmp_path / "r.html")
    assert "onclick" not in dict(page.attributes)
    assert page.text.count(name) > 10
