"""The best monotone map from confidence to accuracy, as a yardstick for the temperature."""

import numpy as np
from numpy.typing import ArrayLike

from nightcal.stats.arrays import Array, floats, pool


def isotonic_ece(
    even_n: ArrayLike,
    even_correct: ArrayLike,
    odd_n: ArrayLike,
    odd_correct: ArrayLike,
    edges: ArrayLike,
    right_closed: bool = False,
) -> Array:
    """Odd-half ECE after the even half's isotonic map (Zadrozny and Elkan 2002): (..., B) -> (...).

    `edges` (R + 1,) are the reporting edges, from 0 to 1. NaN when a half is empty.
    """
    fit_n, fit_correct, n, correct = map(floats, (even_n, even_correct, odd_n, odd_correct))
    result = np.full(n.shape[:-1], np.nan)
    for row in np.ndindex(result.shape):
        if fit_n[row].any() and n[row].any():
            mapped = isotonic_map(fit_n[row], fit_correct[row])
            bins = np.searchsorted(floats(edges)[1:-1], mapped.round(6), "left" if right_closed else "right")
            result[row] = np.abs(np.bincount(bins, correct[row] - n[row] * mapped)).sum() / n[row].sum()
    return result


def isotonic_map(n: Array, correct: Array) -> Array:
    """Each bin's fitted accuracy, (B,) -> (B,). Empty bins are interpolated; at least one must have answers.

    Pools all adjacent violators at once, in rounds. SciPy's version costs a second of imports per worker.
    """
    filled = np.flatnonzero(n)
    blocks = np.stack([n[filled], correct[filled], np.ones(len(filled))])
    while True:
        rate = blocks[1] / blocks[0]
        rises = rate[1:] > rate[:-1]
        if rises.all():
            return floats(np.interp(np.arange(len(n)), filled, rate.repeat(blocks[2].astype(int))))
        blocks = pool(blocks, np.concatenate([[True], rises]).nonzero()[0])
