"""EMD, EEMD and CEEMDAN of one signal, on SciPy's splines.

libeemd.npz, beside this file, holds libeemd 1.4.1's results for three synthetic signals.
"""

import numpy as np
from scipy.interpolate import CubicSpline


def extrema(x):
    """(times, values) of the maxima, and of the minima."""
    moves = np.flatnonzero(np.diff(x))
    rises = np.diff(x)[moves] > 0
    times, values = (moves[:-1] + 1 + moves[1:]) / 2, x[moves[1:]]
    turns = rises[:-1] & ~rises[1:], ~rises[:-1] & rises[1:]
    return [(times[turn], values[turn]) for turn in turns]


def envelope(x, t, y, outermost):
    first, last, end = x[0], x[-1], len(x) - 1
    if len(t) >= 2:
        first = outermost(first, y[0] - t[0] * (y[1] - y[0]) / (t[1] - t[0]))
        last = outermost(last, y[-1] + (end - t[-1]) * (y[-1] - y[-2]) / (t[-1] - t[-2]))
    values = CubicSpline(np.r_[0, t, end], np.r_[first, y, last])(np.arange(len(x)))
    values[-1] = last
    return values


def first_imf(x, n_sifts=None, s_number=None):
    previous, stable = None, 0
    for _ in range(n_sifts or (50 if s_number else 10)):
        maxima, minima = extrema(x)
        if s_number:
            crossings = np.count_nonzero(np.diff(np.sign(x[x != 0])))
            counts = np.array([len(maxima[0]), len(minima[0]), crossings])
            stable = stable + 1 if previous is not None and abs(counts - previous).sum() <= 1 else 0
            previous = counts
            if stable >= s_number and abs(counts[0] + counts[1] - crossings) <= 1:
                break
        x = x - (envelope(x, *maxima, max) + envelope(x, *minima, min)) / 2
    return x


def emd(x, n_imfs, **stopping):
    rows, remainder = [], np.asarray(x, dtype=np.float64)
    for _ in range(n_imfs):
        rows.append(first_imf(remainder, **stopping))
        remainder = remainder - rows[-1]
    return np.array([*rows, remainder])


def eemd(x, n_imfs, noise, strength=0.2, **stopping):
    gain = strength * np.std(x, ddof=1)
    return np.mean([emd(x + gain * member, n_imfs, **stopping) for member in noise], axis=0)


def ceemdan(x, n_imfs, noise, strength=0.2, **stopping):
    stages = [[member, *emd(member, n_imfs - 1, **stopping)] for member in noise]
    rows, remainder = [], x
    for stage in range(n_imfs):
        units = [s[stage] / s[stage].std() if s[stage].std() else 0 * x for s in stages]
        members = [remainder + strength * remainder.std() * unit for unit in units]
        rows.append(np.mean([first_imf(member, **stopping) for member in members], axis=0))
        remainder = remainder - rows[-1]
    return np.array([*rows, remainder])


def default_noise(seed, n_members, n):
    draws = [
        np.random.default_rng([seed, pair]).standard_normal(n) for pair in range(n_members // 2)
    ]
    return np.array([sign * w for w in draws for sign in (1, -1)] + [np.zeros(n)] * (n_members % 2))
