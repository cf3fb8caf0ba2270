"""How often each 95% interval covers the truth, and how wide it is."""

import numpy as np

from benchmarks.simulations.models import LOWER, MODELS, STARTS, copies
from nightcal.stats import intervals
from nightcal.stats.arrays import pool, ratio
from nightcal.stats.moments import design_effect

SIZES = (200, 2_000, 20_000)


def covers(interval, truth):
    low, high = interval
    return (low <= truth + 1e-12) & (truth - 1e-12 <= high)


def trial(rng, runs, model, n, unit_size=1):
    """Each interval's (coverage, mean width) at n answers. For bins, the worst that is usually filled."""
    count, right = model.sample(rng, runs, n // unit_size)
    units, wrong = count.sum(-1), count - right
    squared_error = right * (1 - LOWER) ** 2 + wrong * LOWER**2
    hits = copies(unit_size, units, right.sum(-1), right.sum(-1))
    losses = copies(unit_size, units, squared_error.sum(-1), right @ (1 - LOWER) ** 4 + wrong @ LOWER**4)
    effect = design_effect(hits, hits.total * (1 - hits.mean))
    sums = count, right, count * LOWER, squared_error, count * LOWER * (1 - LOWER)
    binned = [unit_size * pool(values, STARTS) for values in sums]
    found = {
        "accuracy": (intervals.proportion_interval(hits.total, hits.n, effect), model.true_accuracy),
        "brier": (intervals.brier_interval(losses, 1), model.true_brier),
        "ece": (intervals.ece_interval(*binned, effect), model.true_ece),
    }
    result = {name: (covers(*pair).mean(), np.diff(pair[0], axis=0).mean()) for name, pair in found.items()}

    low, high = intervals.proportion_interval(binned[1], binned[0], effect[:, None])
    truth = ratio(pool(model.weight * model.accuracy, STARTS), pool(model.weight, STARTS))
    filled = (binned[0] > 0).sum(0)
    coverage = ratio(covers((low, high), truth).sum(0), filled)[filled > runs / 2]
    return result | {"bins": (coverage.min(), np.nanmean((high - low)[:, -1]))}


def coverage(rng, runs):
    for unit_size in (1, 5):
        for name, model in MODELS.items():
            for n in SIZES:
                row = {"model": name, "answers per unit": unit_size, "answers": n}
                for metric, (share, width) in trial(rng, runs, model, n, unit_size).items():
                    row |= {metric: share, f"{metric} width": width}
                yield row


def noise_floor(rng, runs):
    """The stated floor beside the ECE that calibrated models really show."""
    for name in ("calibrated", "99% accurate"):
        for n in SIZES:
            count, right = MODELS[name].sample(rng, runs, n)
            sums = count, right, count * LOWER, count * LOWER * (1 - LOWER)
            count, right, confidence, variance = (pool(values, STARTS) for values in sums)
            yield {
                "model": name,
                "answers": n,
                "mean ece": intervals.ece(count, right, confidence).mean(),
                "ece_noise_floor": intervals.ece_noise_floor(count, variance).mean(),
            }
