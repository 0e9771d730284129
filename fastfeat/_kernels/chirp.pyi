import numpy as np

from fastfeat._kernels.transform import Transform

class ChirpTransform(Transform):
    def __init__(self, padded: Transform, chirp: np.ndarray, response: np.ndarray) -> None: ...
