"""Weigh the lines in one stretch of signal, so that none counts for more than one cause."""

from dataclasses import dataclass

import numpy as np

from fastfeat.signal.faults import COMBS, HARMONICS, MEASURES, Band, LineSearch, bearing_combs
from fastfeat.signal.geometry import FAULTS

# Noise stays under 2.5. Sound bearings do show faint lines, up to about 2 in any one band, and
# the best of several bands is a little higher. Clear faults give 3.5 or more.
FAULT_STRENGTH = 3.0
FAINT_STRENGTH = 2.5
MAINS = (50, 60)
MAINS_DRIFT = 0.002
# Enough for a stated speed that is 2% off and for slip on top of that.
TOLERANCE = 0.035

_STRENGTH, _SIDEBANDS, _SCALE = map(MEASURES.index, ("strength", "sidebands", "scale"))
_SHAFT, _CAGE = COMBS.index("shaft"), COMBS.index("cage")
_STRUCK = slice(_CAGE + 1, None)
_SIDEBAND_PAIRS = 4
_SHAFT_FIT = 16
# Impacts with no jitter are a few tones, which need a high cap. That also lets more of a machine's
# other tones beat, so lines found with it have to be this many times stronger.
_HIGH_CAP = 12.0
_HANDICAP = 4
# Below this the harmonics of the mains are so many that their beats make a comb.
_HUM_HERTZ = 600


@dataclass(frozen=True)
class Evidence:
    """What one stretch of signal shows."""

    strengths: dict[str, float]
    """For each fault, without the lines that the shaft or a clearer fault explains."""
    orders: dict[str, float]
    """Where each fault's comb was found, in multiples of the stated speed."""
    stray_strength: float
    """Of the clearest comb that nothing explains."""
    stray_order: float
    band: Band
    ratios: np.ndarray
    """The envelope spectrum of ``band``, which shows the strongest fault best."""


def weigh(search: LineSearch, fs: float) -> Evidence | None:
    """The evidence in a search of one window, or None if it is constant or not finite."""
    combs = bearing_combs(search.geometry)
    # A cage's harmonics, like the shaft's, are so many that any other comb finds some of them.
    combs[[_SHAFT, _CAGE], -1] = _SHAFT_FIT, 2 * search.geometry.n_balls
    bands = _bands(search, fs)
    # What folds back would put a knock's high harmonics between the shaft's lines.
    shown = [search.ratios(band, oversampling=2) for band in bands]
    if all(np.isnan(ratios[0, 0]) for ratios in shown):
        return None
    spectra = [
        ratios / _HANDICAP if band.cap == _HIGH_CAP else ratios
        for band, ratios in zip(bands, shown, strict=True)
    ]
    for mains in MAINS:
        spectra = _without_hum(spectra, mains * 2 * search.n_bins / fs, combs[:, 0] * search.turns)
    found, unexplained = _explain(search, spectra, combs)

    rows = {fault: COMBS.index(fault) for fault in FAULTS}
    strongest = max(rows.values(), key=lambda row: found[row, _STRENGTH])
    by_band = [search.measure([r], combs, TOLERANCE)[0, strongest, _STRENGTH] for r in spectra]
    clearest = np.nanargmax(by_band)
    return Evidence(
        {fault: float(found[row, _STRENGTH]) for fault, row in rows.items()},
        {fault: float(combs[row, 0] * found[row, _SCALE]) for fault, row in rows.items()},
        *_stray(search, unexplained, combs[_SHAFT]),
        bands[clearest],
        shown[clearest][0],
    )


def _bands(search: LineSearch, fs: float) -> list[Band]:
    hum = int(min(_HUM_HERTZ / (fs / 2), 0.1) * search.n_bins)
    bands = search.octaves()
    if not search.chosen:
        # A second set of octaves, halfway between, holds a resonance that an edge would cut.
        bands += search.octaves(top=0.5**0.5)
        bands = [band._replace(low=max(band.low, hum // 2)) for band in bands if band.high > hum]
        # On a fast shaft the octaves stop early, and the resonance may lie below them.
        if min(bands).low > hum > 0:
            bands.append(min(bands)._replace(low=hum))
    return bands + [band._replace(cap=_HIGH_CAP) for band in bands if band.low >= hum]


def _explain(
    search: LineSearch, spectra: list[np.ndarray], combs: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each comb's measures once the clearest fault has taken its lines, and what it leaves."""
    found, nominal = search.measure(spectra, combs, TOLERANCE)[0], combs[:, 0] * search.turns
    lead = _lead(found, nominal * found[:, _SCALE])
    if found[lead, _STRENGTH] < FAULT_STRENGTH:
        return found, spectra
    left = _without(spectra, *_family(search, COMBS[lead], combs[lead, 0], found[lead, _SCALE]))
    again = search.measure(left, combs, TOLERANCE)[0]
    for row in set(range(len(COMBS))) - {_SHAFT, lead}:
        found[row] = again[row]
        # The skirts of a strong fault's lines reach another's higher harmonics, but not its first.
        first = round(nominal[row] * found[row, _SCALE])
        ratio = max(r[0, first - 1 : first + 2].max(initial=0) for r in left)
        found[row, _STRENGTH] = min(found[row, _STRENGTH], np.log1p(ratio))
    return found, left


def _lead(found: np.ndarray, places: np.ndarray) -> int:
    """The comb whose lines are explained first."""
    struck, places = found[_STRUCK], places[_STRUCK]
    first = struck[:, _STRENGTH].argmax()
    # Ball and outer race faults can come with stronger cage lines, so the cage comes last.
    if struck[first, _STRENGTH] < FAULT_STRENGTH:
        return _CAGE
    # In some bearings two faults have nearly one frequency, and only their sidebands differ.
    alike = np.flatnonzero(np.abs(places - places[first]) < 1)
    return _STRUCK.start + int(alike[struck[alike][:, [_STRENGTH, _SIDEBANDS]].sum(1).argmax()])


def _family(
    search: LineSearch, fault: str, order: float, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """The places and margins of a fault's harmonics, their sidebands and its modulation."""
    cage, shaft = search.geometry.ftf, scale * search.turns[0]
    spacings = {"inner": [1.0], "outer": [1.0, cage], "ball": [cage], "cage": [0.0]}[fault]
    offsets = shaft * np.unique(np.outer(spacings, range(-_SIDEBAND_PAIRS, _SIDEBAND_PAIRS + 1)))
    harmonics = np.arange(search.reach / (order * shaft) + 1)[:, None]
    lines = harmonics * order * shaft + offsets
    # The fit's error grows with the harmonic, and slip moves the sidebands.
    return lines, 1 + harmonics / (2 * HARMONICS) + np.abs(offsets) / 100


def _without(spectra: list[np.ndarray], lines: np.ndarray, margins: np.ndarray) -> list[np.ndarray]:
    """The spectra, cut down to their background around each line."""
    bins = np.arange(max(ratios.shape[1] for ratios in spectra))
    near = (np.abs(bins - lines.reshape(-1, 1)) <= margins.reshape(-1, 1)).any(axis=0)
    return [np.where(near[: r.shape[1]], np.minimum(r, 1), r) for r in spectra]


def _without_hum(spectra: list[np.ndarray], mains: float, combs: np.ndarray) -> list[np.ndarray]:
    """Take out the harmonics of the mains, if its odd ones show and ``combs`` can spare them."""
    if np.isclose(np.outer(combs, [1, 2]), mains, rtol=TOLERANCE).any():
        return spectra
    odd = (mains * np.arange(1, 2 * HARMONICS, 2)[:, None] + [0, 1]).astype(int)
    peaks = (r[0, odd].max(axis=1) for r in spectra if odd.max() < r.shape[1])
    if not any(np.log1p(np.median(peak)) >= FAINT_STRENGTH for peak in peaks):
        return spectra
    lines = np.arange(mains, spectra[0].shape[1], mains)
    return _without(spectra, lines, 1.5 + MAINS_DRIFT * lines)


def _stray(
    search: LineSearch, spectra: list[np.ndarray], shaft_comb: np.ndarray
) -> tuple[float, float]:
    """The strength and order of the clearest comb that is out of step with the shaft."""
    nominal = np.exp(np.arange(np.log(1.2), np.log(2 * search.geometry.bpfi), 1.9 * TOLERANCE))
    combs = np.vstack([shaft_comb, np.outer(nominal, [1, 0, 0])])
    found = search.measure(spectra, combs, TOLERANCE)[0]
    orders = combs[:, 0] * found[:, _SCALE]
    strengths = found[:, _STRENGTH]
    if strengths[0] >= FAULT_STRENGTH:
        harmonics = orders / orders[0]
        strengths[np.abs(harmonics - harmonics.round()) < 0.005 * harmonics] = 0
    strengths[0] = 0
    # Every second line of a comb is a comb too, and may score a little higher.
    lowest = (strengths >= 0.85 * strengths.max()).argmax()
    return float(strengths.max()), float(orders[lowest])
