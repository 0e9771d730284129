import numpy as np

PIVOT_FLOOR: float

class Peeler:
    def __init__(self, centres: np.ndarray, widths: np.ndarray, outlier: float) -> None: ...
    def run(
        self, counts: np.ndarray, tolerance: float, max_components: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float, bool]: ...
