import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from fastfeat.manifest.sensors import is_vibration

FS = 12_000
MACHINE = {"fs": FS, "geometry": "6205"}


def test_a_route_is_ranked_by_severity_and_shows_whose_signals_they_are():
    small, large = (ff.simulate("outer", duration=2, rpm=1750, severity=s) for s in (1, 4))
    sound = ff.simulate(duration=2, rpm=1800)
    rows = pd.DataFrame(
        {
            "signal": [1e-3 * sound, small, sound.clip(-sound.std(), sound.std()), 9.81 * large],
            "machine": ["spare", "fan", "mill", "pump"],
            "rpm": [0, 1800, 1800, 1800],
            "unit": ["g", "g", "g", "m/s^2"],
            "severity": list("abcd"),
        }
    )
    ranking = ff.diagnose_all(rows, **MACHINE)
    table = ranking.table
    assert table["machine"].tolist() == ["pump", "fan", "mill", "spare"]
    assert table["severity_given"].tolist() == list("dbca")
    assert table["severity"][0] == pytest.approx(4 * table["severity"][1], rel=0.1)
    assert table["rpm_used"][:2].tolist() == pytest.approx([1750, 1750], rel=0.003)
    assert table["flags"].tolist() == ["", "", "clipped", ""]
    assert "machine stands" in table["reason"][3]
    assert [found.verdict for found in ranking.diagnoses] == table["verdict"].tolist()
    assert all(word in str(ranking) for word in ("pump", "clipped", "1750", "severity"))


def test_other_channels_are_not_judged_and_come_last(tmp_path):
    fault, sound = ff.simulate("outer", duration=2), ff.simulate(duration=2)
    pulses = 5.0 * (np.arange(len(sound)) % 400 < 80)
    columns = {"phase (A)": fault, "Temp_2": fault, "ch3": pulses, "ch4": sound}
    pd.DataFrame(columns).to_csv(tmp_path / "x.csv", index=False)
    table = ff.diagnose_all(tmp_path / "x.csv", rpm=1800, **MACHINE).table
    assert (table["channel"][0], *table["verdict"]) == ("ch4", "healthy", *["inconclusive"] * 3)
    assert ff.diagnose([pulses, sound], rpm=1800, **MACHINE).channel == 1


@pytest.mark.parametrize(
    "name", ["0", "X105_DE_time", "load side", "high speed shaft", "Normal_1200rpm", "Voltage_0"]
)
def test_names_of_accelerometers(name):
    assert is_vibration(name, "V")


@pytest.mark.parametrize(
    "name", ["Tacho1", "phase_current_1", "TemperatureDifference", "RPM", "motor_speed", "force"]
)
def test_names_of_other_sensors(name):
    assert not is_vibration(name)


@pytest.mark.parametrize(("seconds", "verdict"), [(2, "healthy"), (0.1, "inconclusive")])
def test_gaps_are_flagged_and_many_cast_doubt_on_health(tmp_path, seconds, verdict):
    x = ff.simulate(duration=4)
    t = np.arange(len(x)) / FS
    t += np.arange(len(x)) // int(seconds * FS)
    pd.DataFrame({"time (s)": t, "acc": x}).to_csv(tmp_path / "x.csv", index=False)
    table = ff.diagnose_all(tmp_path / "x.csv", rpm=1800, geometry="6205").table
    assert (table["verdict"].item(), table["flags"].item()) == (verdict, "gap")
