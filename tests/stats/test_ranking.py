import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_auc_score

from nightcal.stats.isotonic import isotonic_ece, isotonic_map
from nightcal.stats.ranking import aurc, auroc

pytestmark = pytest.mark.filterwarnings("error")


def sample(seed, n=400, size=50):
    """Each answer's bin and result, and their histograms."""
    rng = np.random.default_rng(seed)
    bins = rng.integers(size, size=n)
    right = rng.random(n) < 0.3 + 0.6 * bins / size
    return bins, right, np.bincount(bins, minlength=size), np.bincount(bins, right, size)


@pytest.mark.parametrize("seed", range(3))
def test_auroc_matches_scikit_learn(seed):
    bins, right, n, correct = sample(seed)
    assert auroc(n, correct) == pytest.approx(roc_auc_score(right, bins))


@pytest.mark.parametrize("seed", range(3))
def test_aurc_is_the_mean_risk_over_orders_of_ties(seed):
    bins, right, n, correct = sample(seed)
    orders = np.argsort(-bins + np.random.default_rng(0).random((2000, len(bins))))
    risk = (~right)[orders].cumsum(axis=1) / np.arange(1, len(bins) + 1)
    assert aurc(n, correct) == pytest.approx(risk.mean(), abs=5e-4)


def test_one_kind_of_answer_or_none():
    n, correct = [[2, 2], [2, 2], [0, 0]], [[2, 2], [0, 0], [0, 0]]
    assert np.isnan(auroc(n, correct)).all()
    np.testing.assert_allclose(aurc(n, correct), [0, 1, np.nan])


def test_huge_counts_do_not_overflow():
    assert auroc(np.array([10**10, 10**10]), np.array([0, 10**10])) == 1


@pytest.mark.parametrize("n", [1, 20, 400])
def test_the_isotonic_map_matches_scikit_learn(n):
    bins, right, count, correct = sample(0, n)
    expected = IsotonicRegression(out_of_bounds="clip").fit(bins.astype(float), right).predict(np.arange(50))
    np.testing.assert_allclose(isotonic_map(count, correct), expected, atol=1e-12)


def test_isotonic_ece_is_measured_on_the_odd_half_in_the_reporting_bins():
    halves = [[10, 10], [0, 0]], [[5, 7], [0, 0]], [[10, 10], [1, 1]], [[4, 9], [1, 1]]
    np.testing.assert_allclose(isotonic_ece(*halves, [0, 0.5, 1]), [0.05, np.nan])
    np.testing.assert_allclose(isotonic_ece(*halves, [0, 0.5, 1], right_closed=True), [0.15, np.nan])
