import numpy as np

from fastfeat._fft import RealPlan

def power_moments(
    windows: np.ndarray,
    plan: RealPlan,
    taper: np.ndarray,
    hop: int,
    mean: np.ndarray,
    spread: np.ndarray,
) -> None: ...
