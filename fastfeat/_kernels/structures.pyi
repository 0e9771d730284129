import numpy as np

def variances(
    spreads: np.ndarray, counts: np.ndarray, equal_volume: bool, shape: str
) -> np.ndarray: ...
def common_axes(
    scatters: np.ndarray,
    counts: np.ndarray,
    equal_volume: bool,
    shape: str,
    axes: np.ndarray,
    least_gain: float,
) -> np.ndarray: ...
