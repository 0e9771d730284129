import numpy as np

def interpolate(
    windows: np.ndarray, places: np.ndarray, pulse: np.ndarray, out: np.ndarray
) -> None: ...
