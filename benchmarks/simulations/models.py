"""Synthetic models whose truth is known exactly, and samples from them as the sums that nightcal keeps."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from nightcal.stats import intervals
from nightcal.stats.arrays import accepted, pool, ratio
from nightcal.stats.grid import Grid
from nightcal.stats.moments import Moments

GRID = Grid(tuple(np.arange(11) / 10), right_closed=False, judge_threshold=0.5, own=0.8)
LOWER, STARTS = GRID.lower, GRID.reporting_starts


@dataclass(frozen=True)
class Model:
    """Per fine bin, its share of the traffic and its true accuracy. Confidence is the bin's lower edge."""

    weight: np.ndarray
    accuracy: np.ndarray

    @classmethod
    def beta(cls, a, b, temperature=1.0, noise=0.0, decimals=None):
        """Beta(a, b) confidences that `temperature` would calibrate, with a share `noise` always wrong."""
        levels = np.unique(LOWER if decimals is None else LOWER.round(decimals))
        edges = np.append(levels, 1) if decimals is None else np.r_[0, (levels[1:] + levels[:-1]) / 2, 1]
        mass = np.diff(stats.beta.cdf(edges, a, b))
        bins = np.searchsorted(LOWER, levels, "right") - 1
        weight, truth = np.bincount(bins, mass, len(LOWER)), LOWER.copy()
        if decimals is not None:  # a rounded score is right as often as the scores that round to it
            truth[bins] = ratio(np.diff(stats.beta.cdf(edges, a + 1, b)) * a / (a + b), mass, 0)
        return cls(weight / weight.sum(), special.expit(special.logit(truth) / temperature) * (1 - noise))

    @property
    def true_accuracy(self):
        return self.weight @ self.accuracy

    @property
    def true_brier(self):
        return self.weight @ (self.accuracy * (1 - LOWER) ** 2 + (1 - self.accuracy) * LOWER**2)

    @property
    def true_ece(self):
        return intervals.ece(*(pool(self.weight * values, STARTS) for values in (1, self.accuracy, LOWER)))

    @property
    def true_coverage(self):
        return accepted(self.weight)

    @property
    def true_error(self):
        return ratio(accepted(self.weight * (1 - self.accuracy)), self.true_coverage, 0)

    def sample(self, rng, runs, n):
        """Answers and right answers per bin, each (runs, B)."""
        counts = rng.multinomial(n, self.weight, runs)
        return counts, rng.binomial(counts, self.accuracy)


MODELS = {
    "calibrated": Model.beta(4, 0.5),
    "overconfident": Model.beta(4, 0.5, temperature=1.5),
    "rounded to 2 decimals": Model.beta(4, 0.5, decimals=2),
    "rounded to 1 decimal": Model.beta(4, 0.5, decimals=1),
    "3% label noise": Model.beta(4, 0.5, noise=0.03),
    "underconfident": Model.beta(3, 2, temperature=0.5),
    "99% accurate": Model.beta(20, 0.2),
    "99% accurate, stating 99.9%": Model.beta(200, 0.2, noise=0.009),
}


def copies(size, n, total, total_sq):
    """The moments of units that each repeat one answer `size` times, from sums over those single answers."""
    return Moments(n, size * n, size**2 * n, size * total, size**2 * total_sq, size**2 * total)
