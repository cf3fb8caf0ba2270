"""What happens when labels are not a random sample of the traffic, and that nothing trips when they are."""

import numpy as np

from benchmarks.simulations.models import LOWER, MODELS, STARTS
from nightcal.stats.arrays import pool
from nightcal.stats.representative import MAX_UNLABELLED_SHARE, half_makeup, label_rates, reweight

ABSTAIN = int(np.searchsorted(LOWER, 0.8))
LABELLING = {
    "at random": np.ones_like(LOWER),
    "10× below the threshold": np.where(LOWER < 0.8, 10, 1),
    "only below the threshold": np.where(LOWER < 0.8, 1, 0),
    "2× above the threshold": np.where(LOWER < 0.8, 1, 2),
    "rising with confidence": LOWER**4,
    "3× at both ends": np.where((LOWER < 0.8) | (LOWER >= 0.98), 3, 1),
}


def trial(rng, runs, model, labelling, n):
    """About n labels among 20·n answers."""
    traffic = rng.multinomial(20 * n, model.weight, runs)
    labels = rng.binomial(traffic, labelling / (20 * model.weight @ labelling))
    right = rng.binomial(labels, model.accuracy)
    found = reweight(LOWER, traffic, labels, right, labels * LOWER, STARTS, ABSTAIN)
    rates = label_rates(LOWER, traffic, labels, abstain=ABSTAIN)
    even = rng.binomial(labels, 0.5)
    return {
        "plain bias": (right.sum(-1) / labels.sum(-1)).mean() - model.true_accuracy,
        "within 1 point": (np.abs(found.accuracy - model.true_accuracy) <= 0.01).mean(),
        "withheld": (found.unlabelled_share > MAX_UNLABELLED_SHARE).mean(),
        "uneven": (rates.ratio > 2).mean(),
        "favour confident": rates.favour_confident.mean(),
        "halves differ": (half_makeup(pool(even, STARTS), pool(labels - even, STARTS))[0] < 1e-6).mean(),
    }


def reweighting(rng, runs):
    for name in ("calibrated", "overconfident"):
        for picked, labelling in LABELLING.items():
            for n in (200, 2_000, 20_000):
                row = {"model": name, "labels picked": picked, "labels": n}
                yield row | trial(rng, runs, MODELS[name], labelling, n)
