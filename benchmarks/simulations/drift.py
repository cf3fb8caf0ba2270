"""False drift alerts over 90 nights, and how soon a real change is caught."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from nightcal.stats.drift import RECENT_DAYS, calibration_drift, confidence_drift

LIMIT = 1e-4
WINDOW = 90
LEVELS = np.array([0.55, 0.7, 0.85, 0.95, 0.995])
USUAL = np.array([0.08, 0.12, 0.15, 0.25, 0.4])
STEADY = {
    "500 labels a day": {},
    "5 labels a day": {"labels": 5},
    "99% accurate, 20 a day": {"labels": 20, "mix": np.array([0.002, 0.003, 0.005, 0.05, 0.94])},
    "5 copies of each answer": {"labels": 20, "unit_size": 5},
    "good and bad days": {"day_effect": 0.3},
    "good and bad days, traffic growing": {"day_effect": 0.3, "growth": 0.03, "labels": 50},
    "quiet, harder weekends": {"weekends": True},
    "a new schema": {"age": 0},
}


def alerts(
    rng, runs, nights, labels=500, mix=USUAL, *, unit_size=1, day_effect=0.0, growth=0.0, weekends=False,
    age=WINDOW, drop=0.0, new_mix=None,
):  # fmt: skip
    """Calibration alerts and confidence alerts, each (runs, nights). A change starts on the first night."""
    day = np.arange(1 - WINDOW, nights)
    weekend = weekends & (day % 7 < 2)
    volume = labels * np.exp(growth * day) * np.where(weekend, 0.3, 1) * (day >= -age)
    shares = np.where((day >= 0)[:, None], mix if new_mix is None else new_mix, mix)
    tilt = np.exp(LEVELS * (rng.normal(0, day_effect, (runs, len(day), 1)) - weekend[:, None]))
    shares = shares * tilt / (shares * tilt).sum(-1, keepdims=True)
    n = rng.poisson(volume[:, None] * shares)
    shift = rng.normal(0, day_effect, (runs, len(day), 1)) - 0.3 * weekend[:, None]
    right = rng.binomial(n, special.expit(special.logit(LEVELS) + shift) - drop * (day >= 0)[:, None])

    def windows(*sums):
        return (unit_size * sliding_window_view(values, WINDOW, axis=-1) for values in sums)

    recent = np.arange(WINDOW) >= WINDOW - RECENT_DAYS
    labelled = windows(n.sum(-1), right.sum(-1), n @ LEVELS, n @ (LEVELS * (1 - LEVELS)))
    everything = windows(n.sum(-1), n @ LEVELS, n @ LEVELS**2)
    return calibration_drift(*labelled, recent).p < LIMIT, confidence_drift(*everything, recent).p < LIMIT


def false_alerts(rng, runs):
    for name, settings in STEADY.items():
        batches = [alerts(rng, 100, 90, **settings) for _ in range(runs // 100)]
        fired = np.concatenate(batches, axis=1).any(axis=-1)
        yield {"traffic": name, "calibration": fired[0].mean(), "confidence": fired[1].mean()} | {
            "either": fired.any(axis=0).mean()
        }


CHANGES = {
    "accuracy falls 10 points": {"drop": 0.1},
    "accuracy falls 10 points, good and bad days": {"drop": 0.1, "day_effect": 0.3},
    "accuracy falls 10 points, 50 labels a day": {"drop": 0.1, "labels": 50},
    "accuracy falls 3 points": {"drop": 0.03},
    "confidence falls 3 points": {"new_mix": np.array([0.12, 0.17, 0.15, 0.23, 0.33])},
    "confidence spreads, same mean": {"new_mix": np.array([0.17, 0.09, 0.04, 0.1, 0.6])},
}


def detection(rng, runs):
    for name, settings in CHANGES.items():
        caught = np.logical_or.accumulate(np.any(alerts(rng, runs, 7, **settings), axis=0), axis=-1).mean(
            axis=0
        )
        yield {"change": name} | {f"by night {night}": caught[night - 1] for night in (1, 3, 7)}
