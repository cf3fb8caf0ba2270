"""One thing asked as a choice and as yes/no questions: how often the two forms disagree on whether to act."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nightcal.stats.arrays import Array, accepted, floats, ratio


class Framing(NamedTuple):
    """Columns of `framing`, one entry per threshold."""

    choice_act_rate: Array
    noul_act_rate: Array
    disagreement: Array
    matched_threshold: Array
    matched_act_rate: Array
    matched_disagreement: Array


def compare_framings(lower: Array, joint: ArrayLike, bins: ArrayLike) -> Framing:
    """From `joint` (B, B), decisions by the choice's confidence (rows) and the highest P(true) (columns).

    Each result is (K,), for the thresholds `bins` (K,); NaN without decisions. Of thresholds that match the
    choice's act rate equally well, the nearest to its own is taken.
    """
    counts, own = floats(joint), np.asarray(bins)
    rows, total = np.arange(len(own)), counts.sum()
    both = accepted(accepted(counts.T).T[own])
    choice, noul = both[:, 0], accepted(counts.sum(axis=0))
    one_only = choice[:, None] + noul - 2 * both
    distance = np.abs(np.arange(len(lower)) - own[:, None]) / len(lower)
    matched = (np.abs(noul - choice[:, None]) + distance).argmin(axis=-1)
    return Framing(
        ratio(choice, total),
        ratio(noul[own], total),
        ratio(one_only[rows, own], total),
        np.where(total > 0, lower[matched], np.nan),
        ratio(noul[matched], total),
        ratio(one_only[rows, matched], total),
    )
