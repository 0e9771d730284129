import numpy as np
import scipy.io

from bench import panic


def test_the_study_runs_on_files_laid_out_like_ottawas(tmp_path, capsys):
    random = np.random.default_rng(0)
    pulses = (np.arange(10 * 200_000)[:, None] // 5 % 2).astype(np.int8)
    for name, gain in {"H-A-1": 1, "I-A-1": 3, "O-B-2": 9, "C-A-1": 5}.items():
        signal = gain * random.standard_normal(pulses.shape, np.float32)
        scipy.io.savemat(tmp_path / f"{name}.mat", {"Channel_1": signal, "Channel_2": pulses})
    plot = tmp_path / "plot.png"
    panic.main(["--dataset=ottawa", f"--root={tmp_path}", "--repeats=1", f"--plot={plot}"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("30 windows")
    assert lines[1].startswith("No split by bearing")
    errors = {line.split()[0]: line.split()[1] for line in lines[3:-1]}
    assert errors["mda"] == errors["mclust"] == "0.0"
    assert float(errors["majority"]) > 50
    assert plot.stat().st_size > 0
