"""Empirical mode decomposition and its ensemble forms, in libeemd's conventions."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from fastfeat._batch import as_signals, map_rows
from fastfeat._threads import thread_count
from fastfeat.signal.ensemble import Ensemble, Sifting, deviations

# A few windows at a time, so that their modes stay in the cache.
BLOCK_SAMPLES = 2**14
# CEEMDAN works on one mode at a time, and sifts the noise once for each block.
_CEEMDAN_BLOCK_SAMPLES = 2**17
# On less than this, handing members to threads costs more than it gains.
_MIN_SAMPLES_TO_SHARE = 1024


def emd(
    x: ArrayLike,
    *,
    n_imfs: int | None = None,
    n_sifts: int | None = None,
    s_number: int | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Split each window into intrinsic mode functions (IMFs), fastest first, and a residue.

    Parameters
    ----------
    x : array, shape (..., n)
        The windows.
    n_imfs : int, optional
        By default floor(log2 n) - 1.
    n_sifts : int, optional
        Sifts for each IMF, by default 10. With ``s_number`` it is a cap, by default 50.
    s_number : int, optional
        Stop sifting once the numbers of extrema and zero crossings held for this many rounds.
    n_jobs : int, optional
        Threads. By default, every CPU that the process may use.

    Returns
    -------
    float64 array, shape (..., n_imfs + 1, n)
        The rows add up to the window. They are NaN for a window with a NaN or an infinity.

    References
    ----------
    Huang et al. (1998), Proceedings of the Royal Society A 454. For the conventions: Luukko,
    Helske and Räsänen (2016), "Introducing libeemd", Computational Statistics 31(2).

    Examples
    --------
    >>> x = np.sin(np.arange(512)) + np.sin(np.arange(512) / 20)
    >>> modes = emd(x)
    >>> modes.shape, np.allclose(modes.sum(axis=0), x)
    ((9, 512), True)
    """
    signals = as_signals(x, min_length=2)
    sifting = Sifting(signals.shape[-1], n_imfs, n_sifts, s_number)
    return _decompose(
        signals,
        sifting,
        lambda block, out, _: sifting.decompose(block, sifting.n_imfs, out),
        n_jobs,
    )


def eemd(
    x: ArrayLike,
    *,
    n_members: int | None = None,
    noise_strength: float = 0.2,
    seed: int = 0,
    noise: ArrayLike | None = None,
    n_imfs: int | None = None,
    n_sifts: int | None = None,
    s_number: int | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Ensemble EMD: the average of the modes of many noisy copies of each window.

    Parameters
    ----------
    x : array, shape (..., n)
        The windows.
    n_members : int, optional
        Noisy copies: 100, or the rows of ``noise``.
    noise_strength : float
        The noise's standard deviation over the window's.
    seed : int
        A member's noise depends on the seed and on the member alone. It comes in +/- pairs, and
        an odd member out gets none, so that the rows add up to the window.
    noise : array, shape (n_members, n), optional
        Unit noise to use as it is.
    n_imfs, n_sifts, s_number, n_jobs
        As in :func:`emd`.

    Returns
    -------
    float64 array, shape (..., n_imfs + 1, n)
        As in :func:`emd`.

    References
    ----------
    Wu and Huang (2009), Advances in Adaptive Data Analysis 1(1).

    Examples
    --------
    >>> eemd(np.sin(np.arange(1024).reshape(4, 256)), n_members=10, n_imfs=3).shape
    (4, 4, 256)
    """
    signals = as_signals(x, min_length=2)
    sifting = Sifting(signals.shape[-1], n_imfs, n_sifts, s_number)
    ensemble = Ensemble(sifting, n_members, noise_strength, seed, noise)

    def fill(block: np.ndarray, out: np.ndarray, threads: int) -> None:
        gains = ensemble.strength * deviations(block)
        ensemble.average(
            block, lambda draw: (ensemble.noise(draw), gains), sifting.n_imfs, out, threads
        )

    return _decompose(signals, sifting, fill, n_jobs, ensemble.n_draws)


def ceemdan(
    x: ArrayLike,
    *,
    n_members: int | None = None,
    noise_strength: float = 0.2,
    seed: int = 0,
    noise: ArrayLike | None = None,
    n_imfs: int | None = None,
    n_sifts: int | None = None,
    s_number: int | None = None,
    n_jobs: int | None = None,
) -> np.ndarray:
    """Complete EEMD with adaptive noise: one ensemble for each mode, on what the others left.

    The first mode uses each member's noise as it is, and later ones use that noise's successive
    IMFs.

    Parameters
    ----------
    x : array, shape (..., n)
        The windows.
    n_members, noise_strength, seed, noise
        As in :func:`eemd`. The strength is relative to what the earlier modes left.
    n_imfs, n_sifts, s_number, n_jobs
        As in :func:`emd`.

    Returns
    -------
    float64 array, shape (..., n_imfs + 1, n)
        As in :func:`emd`.

    References
    ----------
    Torres, Colominas, Schlotthauer and Flandrin (2011), "A complete ensemble empirical mode
    decomposition with adaptive noise", ICASSP.

    Examples
    --------
    >>> x = np.sin(np.arange(256)) + np.sin(np.arange(256) / 20)
    >>> modes = ceemdan(x, n_members=10, n_imfs=3)
    >>> modes.shape, np.allclose(modes.sum(axis=0), x)
    ((4, 256), True)
    """
    signals = as_signals(x, min_length=2)
    sifting = Sifting(signals.shape[-1], n_imfs, n_sifts, s_number)
    ensemble = Ensemble(sifting, n_members, noise_strength, seed, noise)

    def fill(block: np.ndarray, out: np.ndarray, threads: int) -> None:
        remainder = block.copy()
        unused_noise: dict[int, np.ndarray] = {}

        def perturbation(draw: int) -> tuple[np.ndarray, np.ndarray]:
            if draw in unused_noise:
                mode = np.empty((1, 1, sifting.n))
                sifting.decompose(unused_noise[draw], 1, mode)
                unused_noise[draw] -= mode[0]
                noise = mode[0]
            else:
                noise = unused_noise[draw] = ensemble.noise(draw)[np.newaxis].copy()
            spread = deviations(noise)[0]
            return noise[0], strengths * (1 / spread if spread > 0 else 0)

        for index in range(sifting.n_imfs):
            strengths = ensemble.strength * deviations(remainder)
            ensemble.average(remainder, perturbation, 1, out[:, index : index + 1], threads)
            remainder -= out[:, index]
        sifting.decompose(remainder, 0, out[:, -1:])

    return _decompose(signals, sifting, fill, n_jobs, ensemble.n_draws, _CEEMDAN_BLOCK_SAMPLES)


def _decompose(
    signals: np.ndarray,
    sifting: Sifting,
    fill: Callable[[np.ndarray, np.ndarray, int], None],
    n_jobs: int | None,
    n_draws: int = 1,
    block_samples: int = BLOCK_SAMPLES,
) -> np.ndarray:
    """Threads share out the windows or, where those are few, the members of each block."""
    n, threads = sifting.n, thread_count(n_jobs)
    few_blocks = signals.size < 8 * threads * max(n, block_samples)
    share_members = few_blocks and n_draws >= threads and signals.size >= _MIN_SAMPLES_TO_SHARE
    return map_rows(
        lambda block, out: fill(block, out, threads if share_members else 1),
        signals,
        (sifting.n_imfs + 1, n),
        1 if share_members else threads,
        block_samples=block_samples,
        dtype=np.float64,
    )
