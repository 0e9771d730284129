import numpy as np

def factorise(covariances: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]: ...
def distances(rows: np.ndarray, means: np.ndarray, whiteners: np.ndarray) -> np.ndarray: ...
def expect(
    rows: np.ndarray,
    log_peaks: np.ndarray,
    means: np.ndarray,
    whiteners: np.ndarray,
    diagonal: bool,
    counts: np.ndarray,
    new_means: np.ndarray,
    scatters: np.ndarray,
) -> float: ...
