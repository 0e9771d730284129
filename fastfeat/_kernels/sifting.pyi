from collections.abc import Callable

import numpy as np

class Sifter:
    def __init__(
        self, n: int, n_sifts: int, s_number: int, checkpoint: Callable[[], None]
    ) -> None: ...
    def decompose(
        self,
        windows: np.ndarray,
        noise: np.ndarray | None,
        gains: np.ndarray | None,
        n_imfs: int,
        out: np.ndarray,
        add: bool,
    ) -> None: ...
