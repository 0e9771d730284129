import numpy as np

from fastfeat._fft import RealPlan, SharedSpectra

def describe(
    windows: np.ndarray,
    plan: RealPlan,
    fs: float,
    panic: bool,
    demean: bool,
    out: np.ndarray,
    shared: SharedSpectra | None,
) -> None: ...
