import numpy as np

def band_kurtoses(
    windows: np.ndarray, levels: int, halving: np.ndarray, thirding: np.ndarray, out: np.ndarray
) -> None: ...
