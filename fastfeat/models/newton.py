"""Newton's method for an L2-penalised logistic regression, in blocks of float32."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit, logit

from fastfeat._batch import slices

BLOCK_ROWS = 4096
MAX_STEPS = 200
# A large table starts from the fit of one row in this many. A prime stays out of step with cycles.
SAMPLING = 13
# Newton's method stops when its next step promises less than about this share of the loss.
TOLERANCE = 1e-5
REUSE_COLUMNS = 50
MAX_REUSE = 3
# Rows with less curvature than this are far from the boundary, and barely change the Hessian.
FLAT = 1e-2


def standardise(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standardised features and a column of ones, with the means and scales.

    Once centred and scaled they lose nothing that matters in float32, at half the time and memory.
    """
    mean = X.mean(axis=0, dtype=np.float64)
    scale = np.sqrt(
        sum(((X[rows] - mean) ** 2).sum(axis=0) for rows in slices(len(X), BLOCK_ROWS)) / len(X)
    )
    scale[scale <= len(X) * np.finfo(float).eps * np.abs(mean)] = np.inf
    design = np.ones((len(X), X.shape[1] + 1), dtype=np.float32)
    for rows in slices(len(X), BLOCK_ROWS):
        design[rows, :-1] = (X[rows] - mean) / scale
    return design, mean, scale


def minimise(design: np.ndarray, target: np.ndarray, penalty: float) -> np.ndarray:
    """The weights, intercept last, that minimise the log loss plus the penalty."""
    ridge = np.append(np.full(design.shape[1] - 1, penalty), 0.0)
    weights = np.zeros(design.shape[1])
    sample = slice(None, None, SAMPLING)
    if len(design) > SAMPLING * BLOCK_ROWS and 0 < target[sample].mean() < 1:
        weights = minimise(np.ascontiguousarray(design[sample]), target[sample], penalty / SAMPLING)
    else:
        weights[-1] = logit(target.mean())
    log_odds = (design @ weights.astype(np.float32)).astype(np.float64)
    probability = expit(log_odds)
    # A wide table's Hessian costs several gradients, so each one then serves a few steps.
    reuse = 1 + min(design.shape[1] // REUSE_COLUMNS, MAX_REUSE)
    step = previous = np.zeros_like(weights)
    promised = np.inf
    for count in range(MAX_STEPS):
        error = probability - target
        gradient = ridge * weights + error.astype(np.float32) @ design
        if count % reuse == 0:
            factor = cho_factor(_hessian(design, probability, ridge).T, True, check_finite=False)
            promised = np.inf
        newton = -cho_solve(factor, gradient, check_finite=False)
        if -gradient @ newton <= TOLERANCE * (np.abs(error).sum() + ridge @ weights**2):
            return weights + newton
        # Steps that share a Hessian are made conjugate, by Polak and Ribiere's rule.
        step = newton + max(0.0, (previous - gradient) @ newton / promised) * step
        step = step if gradient @ step < 0 else newton
        previous, promised, descent = gradient, -gradient @ newton, -gradient @ step
        change = design @ step.astype(np.float32)

        # Where classes are far apart a Newton step falls well short, so find the lowest point.
        short, long, length = 0.0, np.inf, 1.0
        for _ in range(MAX_STEPS):
            probability = expit(log_odds + np.float64(length) * change)
            slope = (probability - target) @ change + (ridge * step) @ (weights + length * step)
            if -0.05 * descent <= slope <= 0.01 * descent:
                break
            short, long = (length, long) if slope < 0 else (short, length)
            length -= slope / ((probability * (1 - probability)) @ change**2 + ridge @ step**2)
            if not short < length < min(long, 4 * max(short, 1)):
                length = min((short + long) / 2, 4 * max(short, 1))
        weights = weights + length * step
        log_odds += np.float64(length) * change
    return weights


def _hessian(design: np.ndarray, probability: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """An approximate Hessian. It only steers: the exact gradient decides where the search ends."""
    curvature = (probability * (1 - probability)).astype(np.float32)
    hessian = np.diag(ridge + 1e-12)
    rows = np.flatnonzero(curvature >= FLAT * curvature.max())
    for block in slices(len(rows), BLOCK_ROWS):
        weighted = design.take(rows[block], axis=0)
        weighted *= np.sqrt(curvature[rows[block], None])
        hessian += weighted.T @ weighted
    # Keeps it positive definite under float32 rounding when columns are collinear.
    hessian.flat[:: len(hessian) + 1] *= 1 + 1e-5
    return hessian


def calibrated(design: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt's scaling: the same ranking, with the slope and intercept that fit best unpenalised."""
    n_positive = target.sum()
    # Targets just inside 0 and 1 keep the slope finite where the classes do not overlap.
    soft = np.where(target, (n_positive + 1) / (n_positive + 2), 1 / (len(target) - n_positive + 2))
    scores, mean, scale = standardise((design @ weights.astype(np.float32))[:, None])
    slope, intercept = minimise(scores, soft, 1e-3) / (scale[0], 1)
    weights = slope * weights
    weights[-1] += intercept - slope * mean[0]
    return weights
