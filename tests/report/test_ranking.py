import numpy as np
import pandas as pd
import pytest

import fastfeat as ff
from tests.report.pages import Page

KNOWN = {"fs": 12_000, "rpm": 1800, "geometry": "6205"}


def page_of(rows, folder):
    ff.report.write_diagnosis(ff.diagnose_all(pd.DataFrame(rows), **KNOWN), folder / "a.html")
    return Page(folder / "a.html")


def test_the_page_is_offline_worst_first_and_keeps_names_as_text(tmp_path):
    name = '<script>alert("$x$")</script>'
    faulty = ff.simulate("outer", rpm=1730, duration=2, severity=2)
    rows = [
        {"signal": ff.simulate(duration=2), "machine": "fan", "point": 2},
        {"signal": np.zeros(24_000), "recording": "unplugged"},
        {"signal": faulty, "channel": "current"},
        {"signal": faulty, "machine": name},
    ]
    page = page_of(rows, tmp_path)
    assert page.is_offline
    assert page.text.index(name) < page.text.index("unplugged") < page.text.index("fan, point 2")
    assert "1 shows a bearing fault" in page.text
    assert "1 not judged" in page.text
    assert "1,730 rpm, as measured" in page.text
    assert page.tags.count("section") == 2  # The flat signal has nothing to draw.
    assert "Shaft speed (rpm)" not in page.text


def test_a_speed_that_changes_is_drawn(tmp_path):
    x = ff.simulate("inner", rpm=np.linspace(1720, 1850, 96_000), duration=8, severity=2)
    assert "Shaft speed (rpm)" in page_of([{"signal": x}], tmp_path).text


def test_a_long_route_lists_every_signal_and_file_and_draws_twelve(tmp_path):
    for number in range(7):
        np.save(tmp_path / f"{number}.npy", [ff.simulate(seed=number), ff.simulate(seed=9)])
    (tmp_path / "broken.npy").write_text("cut off")
    with pytest.warns(UserWarning, match="broken"):
        page = page_of([{"path": str(path)} for path in tmp_path.iterdir()], tmp_path)
    assert page.tags.count("section") == 12
    assert all(f"{number}.npy, channel 1" in page.text for number in range(7))
    assert "broken.npy" in page.text
    assert "No bearing fault was named" in page.text
