from pyfftw import FFTW

from fastfeat._kernels.transform import Transform

class FFTWTransform(Transform):
    def __init__(self, plan: FFTW) -> None: ...
