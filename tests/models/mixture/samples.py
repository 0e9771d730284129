from pathlib import Path

import numpy as np

FROZEN = Path(__file__).parent / "frozen"


def blobs(sizes=(150, 100, 120), d=4, gap=8.0, seed=0):
    """Rows of tilted Gaussians, and the number of the one that each came from."""
    random = np.random.default_rng(seed)
    parts = [
        random.normal(size=(size, d)) @ (np.eye(d) + 0.3 * random.normal(size=(d, d))) + gap * k
        for k, size in enumerate(sizes)
    ]
    return np.concatenate(parts), np.repeat(np.arange(len(sizes)), sizes)
