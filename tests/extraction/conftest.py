import pytest

from fastfeat.extraction import outputs, schedule, task
from tests.extraction.helpers import write_fleet


@pytest.fixture
def fleet(tmp_path):
    """Six WAV files of four seconds."""
    return write_fleet(tmp_path / "fleet")


@pytest.fixture
def small_parts(monkeypatch):
    """Cut the work as a large job would be: a few windows a task, and a part for each."""
    monkeypatch.setattr(task, "TASK_WINDOWS", 1)
    monkeypatch.setattr(outputs, "PART_SECONDS", 0.0)
    monkeypatch.setattr(schedule, "EXECUTOR_SECONDS", 0.05)
