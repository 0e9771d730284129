"""Band-limited interpolation, with its pulse worked out afresh for each sample."""

import numpy as np


def interpolate(x, places):
    values = []
    for place, width in zip(places, np.maximum(np.gradient(places), 1), strict=True):
        samples = np.arange(np.floor(place - 16 * width) + 1, np.ceil(place + 16 * width))
        distances = (samples - place) / width
        weights = np.sinc(distances) * np.i0(9 * np.sqrt(1 - (distances / 16) ** 2))
        values.append(np.average(x.take(samples.astype(int), mode="clip"), weights=weights))
    return np.array(values)
