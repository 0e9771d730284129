"""The manual's and the docstrings' examples run, and its links lead somewhere."""

import doctest
import importlib
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastfeat as ff

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\s*)?^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text(path):
    return path.read_text(encoding="utf-8")


def examples(page):
    return [code for not_run, code in BLOCK.findall(text(page)) if not not_run]


def runs_examples(source):
    return any(">>>" in line and "+SKIP" not in line for line in text(source).splitlines())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_a_page_s_examples_run(page, tmp_path, monkeypatch):
    if re.search(r"torch|GRU|WDCNN", "".join(examples(page))):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    # An example with a main guard is a script of its own, which its worker processes import again.
    scripts = [code for code in examples(page) if "__main__" in code]
    session = "\n".join(code for code in examples(page) if code not in scripts)
    Path("page.py").write_text(session, encoding="utf-8")
    runpy.run_path("page.py", run_name="__main__")
    for code in scripts:
        Path("script.py").write_text(code, encoding="utf-8")
        subprocess.run([sys.executable, "script.py"], check=True)


@pytest.mark.parametrize(
    "source",
    [path for path in ROOT.glob("fastfeat/**/*.py") if runs_examples(path)],
    ids=lambda path: path.stem,
)
def test_a_module_s_examples_run(source, tmp_path, monkeypatch):
    if "nn" in source.parts:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    name = ".".join(source.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    result = doctest.testmod(importlib.import_module(name), extraglobs={"np": np, "ff": ff})
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", text(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_is_in_the_api_page():
    page = text(ROOT / "docs/api.md")
    assert [name for name in [*ff.__all__, *ff.models.__all__] if name not in page] == []


def test_the_manual_s_guard_passes_and_catches_a_drift(tmp_path, monkeypatch):
    page = text(ROOT / "docs/backend.md").partition("## Guard")[2]
    monkeypatch.chdir(tmp_path)
    exec(BLOCK.search(page)[2], {"ff": ff})
    save, check = (
        shlex.split(line, comments=True) for line in re.findall("^pytest .*", page, re.M)
    )

    def run(command):
        quick = [sys.executable, "-m", *command, "--benchmark-max-time=0.01"]
        return subprocess.run(quick, capture_output=True, text=True)

    assert run(save).returncode == 0
    Path("test_pipeline.py").write_text(
        text(Path("test_pipeline.py")).replace("n_jobs=1)", "n_jobs=1, demean=False)")
    )
    assert "Setting demean: expected True, got False" in run(check).stdout
