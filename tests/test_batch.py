"""Threads, processes and memory: what makes the kernels safe to build on."""

import os
import signal
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastfeat as ff
from fastfeat._batch import for_each_block
from fastfeat._threads import thread_count
from tests.signal.inputs import KERNELS, noise

PREAMBLE = """
import hashlib, os, sys
import numpy as np
import fastfeat as ff

x = np.random.default_rng(0).standard_normal((300, 2048))

def digest(n_jobs=2):
    results = [
        ff.statistics(x, fs=1, n_jobs=n_jobs),
        ff.envelope_spectrum(x, fs=1, n_jobs=n_jobs)[1],
        ff.eemd(x[0], n_members=8, n_jobs=n_jobs),
        ff.statistics(x.reshape(-1, 25_600), fs=1, n_jobs=n_jobs),
        ff.vmd(x[:20], max_iterations=8, n_jobs=n_jobs)[0],
        ff.Entropy(n_jobs=n_jobs).transform(x[:40]),
        ff.Spectrum(fs=1, n_jobs=n_jobs).transform(x),
    ]
    return hashlib.sha256(b"".join(r.tobytes() for r in results)).hexdigest()
"""


@pytest.fixture
def script(tmp_path):
    def command(body):
        path = tmp_path / "script.py"
        path.write_text(PREAMBLE + textwrap.dedent(body))
        return [sys.executable, str(path)]

    return command


def output(command, **environment):
    return subprocess.check_output(command, text=True, timeout=300, env=os.environ | environment)


def test_fresh_processes_give_the_same_bits(script):
    assert len({output(script(f"print(digest({n_jobs}))")) for n_jobs in (1, 3)}) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_work_after_fork_while_another_thread_plans(script):
    body = """
    import threading
    print(digest(), flush=True)
    def plan():
        for n in range(3001, 10**6):
            ff.statistics(np.ones(n), fs=1)
    threading.Thread(target=plan, daemon=True).start()
    for _ in range(3):
        if os.fork() == 0:
            print(digest(), flush=True)
            os._exit(0)
        os.wait()
    os._exit(0)
    """
    digests = output(script(body)).split()
    assert digests == digests[:1] * 4


def test_no_main_guard_is_needed_under_spawn(script):
    body = """
    import multiprocessing
    multiprocessing.set_start_method("spawn")
    print(digest(1) == digest(2))
    """
    assert output(script(body)).split() == ["True"]


@pytest.mark.parametrize(
    ("call", "fft"),
    [
        ("ff.emd(x.ravel(), n_sifts=10**9, n_jobs=1)", "fftw"),
        ("ff.emd(x, n_sifts=10**9, n_jobs=2)", "fftw"),
        ("ff.eemd(x[0], n_members=10**9, n_jobs=2)", "fftw"),
        ("ff.ceemdan(x.ravel(), n_sifts=10**9, n_jobs=2)", "fftw"),
        ("ff.vmd(x.ravel(), n_modes=20, tolerance=0, max_iterations=10**9)", "fftw"),
        ("ff.sample_entropy(x.ravel()[: 2**19], order=32, tolerance=9, scales=[1] * 99)", "fftw"),
        ("ff.statistics(np.broadcast_to(x.ravel(), (10**6, x.size)), fs=1, n_jobs=2)", "fftw"),
        ("ff.statistics(np.broadcast_to(x.ravel(), (10**6, x.size)), fs=1, n_jobs=1)", "scipy"),
    ],
)
@pytest.mark.slow
def test_ctrl_c_stops_a_call_that_would_take_hours(script, call, fft, monkeypatch):
    monkeypatch.setenv("FASTFEAT_FFT", fft)
    body = f"""
    import signal, threading
    signal.signal(signal.SIGINT, signal.default_int_handler)
    digest()
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    {call}
    """
    finished = subprocess.run(script(body), capture_output=True, text=True, timeout=120)
    assert "KeyboardInterrupt" in finished.stderr
    assert finished.returncode == -signal.SIGINT


def test_array_functions_load_no_heavy_library(script):
    body = """
    digest()
    ff.diagnose(ff.simulate("outer"), fs=12_000, rpm=1800, geometry="6205")
    print({"pandas", "pyarrow", "pywt", "sklearn", "matplotlib"} & set(sys.modules))
    """
    assert output(script(body)).strip() == "set()"


def test_the_scipy_switch_agrees_and_never_imports_pyfftw(script, tmp_path):
    body = f"""
    for n in (2048, 999):
        for dtype in ("float32", "float64"):
            y = x[:3, :n].astype(dtype)
            both = np.c_[ff.statistics(y, fs=1), ff.envelope_spectrum(y, fs=1)[1]]
            np.save({str(tmp_path)!r} + f"/{{n}}-{{dtype}}.npy", both)
    print("pyfftw" in sys.modules)
    """
    assert output(script(body), FASTFEAT_FFT="scipy").strip() == "False"
    for n in (2048, 999):
        for dtype, tolerance in (("float32", 1e-5), ("float64", 1e-12)):
            y = noise(300, 2048)[:3, :n].astype(dtype)
            expected = np.c_[ff.statistics(y, fs=1), ff.envelope_spectrum(y, fs=1)[1]]
            assert_allclose(np.load(tmp_path / f"{n}-{dtype}.npy"), expected, atol=tolerance)


@pytest.mark.parametrize("variable", ["FASTFEAT_FFT", "FASTFEAT_SIMD"])
def test_an_unknown_switch_is_refused(script, variable):
    environment = os.environ | {variable: "fastest"}
    failed = subprocess.run(script("digest()"), capture_output=True, text=True, env=environment)
    assert variable in failed.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", KERNELS)
def test_many_threads_can_call_at_once(name):
    inputs = [noise(2, n) for n in range(100, 250)]
    with ThreadPoolExecutor(8) as pool:
        for got, x in zip(pool.map(KERNELS[name], inputs), inputs, strict=True):
            assert_array_equal(got, KERNELS[name](x))


def peak_and_kept(function):
    tracemalloc.start()
    try:
        result = function()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak - np.asarray(result).nbytes, kept


def test_the_plan_cache_is_bounded():
    x = noise(3000)
    ff.statistics(x, fs=1)
    calls = range(10_000)
    _, kept = peak_and_kept(
        lambda: all(ff.statistics(x[: 2000 + i // 10], fs=1).any() for i in calls)
    )
    assert kept < 10_000_000  # A thousand plans hold 80 MB.


@pytest.mark.parametrize(
    "function",
    [
        *(KERNELS[name] for name in ("statistics", "envelope", "vmd", "spectrum")),
        KERNELS["dispersion entropy"],
        lambda x, n_jobs: ff.eemd(x, n_members=2, n_imfs=1, n_sifts=1, n_jobs=n_jobs),
        lambda x, n_jobs: ff.Modes(fs=1, n_members=2, n_sifts=1, n_jobs=n_jobs).transform(x),
    ],
)
def test_working_memory_does_not_grow_with_the_windows(function):
    def working_memory(samples):
        views = ff.windows((1000 * noise(2, samples)).astype(np.int16), 2048, hop=512)
        function(views[:, :1], n_jobs=1)
        return peak_and_kept(lambda: function(views, n_jobs=1))[0]

    assert working_memory(400_000) < 1.2 * working_memory(100_000)


def test_the_noise_that_ensembles_keep_is_bounded():
    x = noise(100_000)
    _, kept = peak_and_kept(lambda: ff.eemd(x, n_members=200, n_imfs=0, seed=77).any())
    assert kept < 35_000_000  # All of it is 80 MB.


def test_thread_counts(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n) for n in (None, 3, -1, -2, -20)] == [8, 3, 8, 7, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert [thread_count(n) for n in (None, 3, -1)] == [2, 3, 8]


@pytest.mark.parametrize("bad_row", [0, 1, 63])
def test_an_error_on_any_thread_reaches_the_caller(bad_row):
    def fail_once(_, rows):
        if rows.start == bad_row:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        for_each_block(fail_once, np.zeros((64, 10)), 3, block_samples=10)
