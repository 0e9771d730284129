"""FaultBands one window at a time, and the paper's recipe as its authors describe it."""

import functools

import numpy as np
import scipy.fft
from scipy.signal import butter, hilbert, sosfiltfilt


def whitened(band, block, cap=3):
    pieces = np.split(band, range(block, len(band), block))
    floors = [cap * np.mean(np.abs(piece) ** 0.5) ** 2 for piece in pieces]
    return np.concatenate(
        [p / np.maximum(np.abs(p), f) for p, f in zip(pieces, floors, strict=True)]
    )


def envelope_power(band, length, n_bins):
    envelope = np.abs(np.fft.ifft(band, length))
    bent = envelope**2 / (envelope**2 + 8 * envelope.mean() ** 2)
    along = (np.arange(length // 20) + 0.5) / (length // 20)
    rise = 3 * along**2 - 2 * along**3
    fade = np.concatenate([rise, np.ones(length - 2 * len(rise)), rise[::-1]])
    power = np.abs(np.fft.rfft((bent - bent.mean()) * fade)[:n_bins]) ** 2
    power[0] = 0
    return power


def over_background(power, turns):
    middles, medians, start = [], [], 1
    while start < len(power):
        width = max(21, min(start, int(2 * turns))) | 1
        block = power[start:] if len(power) - start < 2 * width else power[start : start + width]
        middles.append(start + len(block) // 2)
        medians.append(np.sort(block)[len(block) // 2])
        start += len(block)
    return power / np.interp(np.arange(len(power)), middles, medians)


def at(ratios, bins):
    return np.append(ratios, 1)[np.minimum(np.asarray(bins).astype(int), len(ratios))]


def strength(ratios, step, count=4, offset=0):
    return np.log1p(at(ratios, np.arange(1, count + 1) * step + (offset + 0.5))).mean()


def best_scale(ratios, nominal, count, tolerance):
    steps = int(2 * tolerance * count * nominal) + 1
    scales = [1, *(1 + tolerance / steps * np.arange(-steps, steps + 1))]
    return max(scales, key=lambda scale: strength(ratios, nominal * scale, count))


def discounted(ratios, step):
    capped, harmonic = ratios.copy(), 3
    while harmonic * step < len(ratios) - 3:
        below, above = (
            at(ratios, k * step + np.arange(2)).max() for k in (harmonic - 2, harmonic + 2)
        )
        near = int(harmonic * step) + np.arange(-1, 3)
        capped[near] = np.minimum(ratios[near], ratios[near] ** 2 / (below * above))
        harmonic += 1
    return capped


def combs(ratios, turns, geometry, tolerance=0.025):
    shaft = strength(ratios, turns * best_scale(ratios, turns, 4, tolerance))
    found = {"shaft": {"strength": shaft}}
    ratios = discounted(ratios, turns * best_scale(ratios, turns, 8, tolerance))
    for fault, order in geometry.orders.items():
        line = order * turns
        scale = best_scale(ratios, line, 4, tolerance)
        spacing = (geometry.ftf if fault == "ball" else 1) * turns * scale
        spans = [
            np.arange(int(h * line * (1 - tolerance)), int(h * line * (1 + tolerance)) + 2)
            for h in (1, 2)
        ]
        found[fault] = {
            "strength": strength(ratios, line * scale),
            "sidebands": np.mean([strength(ratios, line * scale, 4, s * spacing) for s in (-1, 1)]),
            "smear": np.mean([np.log1p(at(ratios, span)).mean() for span in spans]),
        }
    return found


def fault_bands(x, fs, rpm, geometry):
    """Every measure, by column name."""
    spectrum, n_bins = np.fft.rfft(x - np.mean(x)), (len(x) + 1) // 2
    turns = rpm / 60 * len(x) / fs
    highest = (4 * max(geometry.orders.values()) + 1) * 1.025 * turns + 3
    reach = int(2 ** (np.ceil(4 * np.log2(highest)) / 4))
    lengths = sorted(size << shift for size in (20, 24, 30, 32) for shift in range(3, 20))

    def measure(band):
        kept = min(reach, len(band))
        least = max(len(band), 2 * kept, kept + 3 * len(band) // 4)
        power = envelope_power(band, lengths[np.searchsorted(lengths, least)], kept)
        return combs(over_background(power, turns), turns, geometry)

    highs = [n_bins] + [n_bins >> k for k in range(1, 20) if n_bins >> k + 1 >= 0.75 * reach]
    lows = [*highs[1:], highs[-1] // 4]
    block = 16 * max(2, reach // 64)
    white = [measure(whitened(spectrum[a:b], block)) for a, b in zip(lows, highs, strict=True)]
    plain = [measure(spectrum[lows[-1] : max(highs[-1], n_bins // 2)])]
    return {
        f"{comb}_{what}_{kind}": value
        for kind, bands in (("white", white), ("plain", plain))
        for comb in bands[0]
        for what, value in max((b[comb] for b in bands), key=lambda m: m["strength"]).items()
    }


@functools.cache
def paper_filter(fs):
    band = ((500, 10_000), "bandpass") if fs > 20_000 else (500, "highpass")
    return butter(12, *band, fs=fs, output="sos")


def paper_spectrum(x, fs):
    envelope = np.abs(hilbert(sosfiltfilt(paper_filter(fs), x)))
    return 2 * np.abs(scipy.fft.rfft(envelope - envelope.mean(-1, keepdims=True))) / x.shape[-1]


def paper_peaks(amplitudes, lines):
    """Five peaks for each of ``lines``, which are in bins."""

    def span(low, high):
        return slice(max(1, int(np.ceil(round(low, 6)))), int(np.ceil(round(high, 6))))

    peaks = []
    for line in lines:
        near = span(0.95 * line - 5, 1.05 * line + 10)
        first = near.start + int(amplitudes[near].argmax())
        for harmonic in range(first, 6 * first, first):
            peaks.append(amplitudes[span(0.95 * harmonic - 1, 1.05 * harmonic + 2)].max())
    return np.array(peaks)
