"""The 14 covariance structures of Celeux and Govaert (1995).

A name's three letters say whether the components' volume, shape and orientation are Equal or
Variable, or those of the Identity.
"""

import numpy as np

from fastfeat import _kernels

STRUCTURES = (
    *("EII", "VII", "EEI", "VEI", "EVI", "VVI"),
    *("EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"),
)

# Common axes are turned until a sweep gains less deviance than this, for each row.
LEAST_GAIN = 1e-6


def is_diagonal(structure: str) -> bool:
    return structure[2] == "I"


def n_parameters(structure: str, n_components: int, d: int) -> int:
    """Free parameters of the weights, means and covariances."""
    copies = {"I": 0, "E": 1, "V": n_components}
    volume, shape, orientation = (copies[letter] for letter in structure)
    return n_components * (d + 1) - 1 + volume + shape * (d - 1) + orientation * d * (d - 1) // 2


def least_rows(structure: str, d: int) -> float:
    """The fewest rows that a component needs, or it could shrink onto them without bound."""
    if structure in ("VVE", "VVV"):
        return d + 0.5
    return 1.5 if "V" in structure else 0.5


def ample_rows(structure: str, d: int) -> int:
    """The rows, beyond one for each mean, that keep a covariance well away from singular."""
    return 1 if is_diagonal(structure) else 2 * d


def most_components(structure: str, n: int, d: int) -> int:
    """More means than this leave so few rows for the covariance that BIC rewards memorising."""
    return max(1, (n - ample_rows(structure, d)) // 4)


def covariances(
    structure: str, counts: np.ndarray, scatters: np.ndarray, axes: np.ndarray | None, explore: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The maximum-likelihood covariances, and their common axes (rows) if those were searched for.

    Passing the axes back in resumes that search. Variable shapes give it many local optima, so
    ``explore`` also starts it from each component's own axes.
    """
    equal_volume, shape, orientation = structure[0] == "E", structure[1], structure[2]
    if structure == "VVV":
        return scatters / counts[:, None, None], None
    if structure == "EEE":
        return np.repeat([scatters.sum(axis=0) / counts.sum()], len(counts), axis=0), None
    if orientation == "I":
        spreads = scatters.diagonal(0, 1, 2).copy()
        variances = _kernels.structures.variances(spreads, counts, equal_volume, shape)
        return variances[:, None] * np.eye(spreads.shape[1]), None
    if orientation == "V":
        spreads, own_axes = np.linalg.eigh(scatters)
        spreads = np.maximum(spreads, 1e-15 * spreads[:, -1:])
        variances = _kernels.structures.variances(spreads, counts, equal_volume, shape)
        return (own_axes * variances[:, None]) @ own_axes.mT, None
    return _with_common_axes(equal_volume, shape, counts, scatters, axes, explore)


def _with_common_axes(
    equal_volume: bool,
    shape: str,
    counts: np.ndarray,
    scatters: np.ndarray,
    axes: np.ndarray | None,
    explore: bool,
) -> tuple[np.ndarray, np.ndarray]:
    guesses = [np.linalg.eigh(scatters.sum(axis=0))[1].T.copy() if axes is None else axes]
    if explore and shape == "V" and len(counts) > 1:
        guesses += list(np.linalg.eigh(scatters)[1].mT.copy())
    least_gain = LEAST_GAIN * counts.sum()
    variances = [
        _kernels.structures.common_axes(
            (guess @ scatters @ guess.T).T.copy(), counts, equal_volume, shape, guess, least_gain
        )
        for guess in guesses
    ]
    best = int(np.argmin(np.log(variances).sum(axis=2) @ counts))
    return (guesses[best].T * variances[best][:, None]) @ guesses[best], guesses[best]
