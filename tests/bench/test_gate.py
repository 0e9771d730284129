import json
from pathlib import Path

import numpy as np
import pytest

import fastfeat as ff
from bench import peers
from bench.gate import instructions, values
from bench.races import OURS, ratios
from tests.signal.inputs import noise


def test_features_keep_their_frozen_values(simd):
    frozen = json.loads(Path(values.__file__).with_name("frozen.json").read_text())
    assert values.drifted(frozen, values.feature_values()) == []


def test_a_value_that_moves_comes_or_goes_is_drift():
    frozen = {"same": 1.0, "moved": 1.0, "nan": 1.0, "gone": 1.0}
    found = values.drifted(frozen, {"same": 1 + 1e-9, "moved": 1.00001, "nan": np.nan, "new": 1.0})
    assert [line.split(":")[0] for line in found] == ["moved", "nan", "gone", "new"]


def test_verdicts():
    budgets = dict.fromkeys(["same", "slower", "faster", "zero", "gone"], 1000)
    counts = {"same": 1020, "slower": 1040, "faster": 900, "zero": 0, "new": 5}
    changes = instructions.compare(budgets, counts)
    failed = {change.name for change in changes if change.verdict.startswith("FAILED")}
    assert failed == {"slower", "zero", "gone", "new"}


def test_a_callee_is_not_counted_twice():
    profile = "ob=a.so|fn=f|10 5|cob=b.so|calls=1 20|+1 700|* 2||ob=b.so|fn=g|20 700|-3"
    assert instructions.own_costs(profile.split("|")) == {"a.so": 7, "b.so": 700}


def test_a_missing_valgrind_is_a_failure(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="valgrind"):
        instructions.count_instructions(tmp_path)


def test_a_ratio_under_its_target_is_missed():
    def run(runner, seconds, target=None):
        info = {"runner": runner, "target": target, "windows": 2}
        return {"group": "job", "extra_info": info, "stats": {"min": seconds}}

    repeated = [run(OURS, 1), run(OURS, 1.5)]
    found = ratios([*repeated, run("slow", 4, target=3), run("fast", 2, target=3)])
    assert [(r.peer, r.speedup, r.met) for r in found] == [("slow", 4, True), ("fast", 2, False)]


@pytest.mark.parametrize("squared", [False, True])
def test_the_blocked_peer_does_the_same_job(squared):
    x = noise(40, 2048)
    _, ours = ff.envelope_spectrum(x, fs=6, band=(1, 2), squared=squared)
    np.testing.assert_allclose(peers.blocked_envelope(x, 6, (1, 2), squared), ours, atol=1e-12)
