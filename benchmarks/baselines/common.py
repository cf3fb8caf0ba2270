"""What the baseline scripts share: their arguments, and a SciPy refit of one group held in memory.

They compute the core figures only, trust their input, and leave Parquet files under OUT/bins and OUT/fits.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np

MIN_DECISIONS = 200


def arguments():
    parser = ArgumentParser()
    parser.add_argument("inputs", type=Path, help="The folder of the decisions and outcomes tables.")
    parser.add_argument("out", type=Path)
    parser.add_argument("start", help="The window's first day.")
    parser.add_argument("end", help="The day after its last.")
    parser.add_argument("slices", nargs="*")
    return parser.parse_args()


def refit(probabilities, truth):
    """The even rows' best temperature, and the odd rows' ECE at it."""
    from scipy.optimize import minimize_scalar
    from scipy.special import logsumexp, softmax

    logits = np.log(probabilities)
    even, odd = logits[0::2], logits[1::2]
    mean_on_label = np.take_along_axis(even, truth[0::2, None], axis=1).mean()

    def log_loss(temperature):
        return logsumexp(even / temperature, axis=1).mean() - mean_on_label / temperature

    temperature = minimize_scalar(log_loss, bounds=(0.05, 20), method="bounded").x
    confidence = softmax(odd / temperature, axis=1).max(axis=1)
    excess = confidence - (odd.argmax(axis=1) == truth[1::2])
    by_bin = np.bincount((confidence * 10).astype(int).clip(max=9), weights=excess)
    return {"temperature": float(temperature), "fitted_ece": float(np.abs(by_bin).sum() / len(odd))}
