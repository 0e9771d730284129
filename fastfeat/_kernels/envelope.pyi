import numpy as np

from fastfeat._fft import RealPlan, SharedSpectra
from fastfeat._kernels.transform import Transform

def demodulate(
    windows: np.ndarray,
    plan: RealPlan,
    low: int,
    n_bins: int,
    squared: bool,
    prewhiten: bool,
    phase_transform: Transform,
    envelope_plan: RealPlan,
    out: np.ndarray,
    shared: SharedSpectra | None,
) -> None: ...
