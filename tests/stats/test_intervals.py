import numpy as np
import pytest
from scipy import stats

from benchmarks.simulations import intervals as simulation
from benchmarks.simulations.models import MODELS, copies
from nightcal.stats import intervals
from nightcal.stats.moments import Moments, design_effect

pytestmark = pytest.mark.filterwarnings("error")


def moments_of(units):
    m, s = np.array([[len(unit), sum(unit)] for unit in units], float).reshape(-1, 2).T
    return Moments(*np.array([len(m), m.sum(), m @ m, s.sum(), s @ s, s @ m]))


def effect_of(units):
    moments = moments_of(units)
    return design_effect(moments, moments.total * (1 - moments.mean))


def test_the_variance_of_single_answers_is_the_usual_one():
    values = np.random.default_rng(0).random(50)
    assert moments_of(values[:, None]).variance == pytest.approx(50 * values.var(ddof=1))


def test_moments_of_disjoint_units_add_up():
    first, second = [[1, 0], [1]], [[0, 0, 1]]
    assert np.add(moments_of(first), moments_of(second)).tolist() == list(moments_of(first + second))


@pytest.mark.parametrize("units", [[], [[1]], [[1], [1]], [[1], [0], [1]]])
def test_single_answers_have_no_design_effect(units):
    assert effect_of(units) == 1


@pytest.mark.parametrize("units", [[[1] * 4] * 100, [[1, 0, 1, 0]]])
def test_without_evidence_the_design_effect_is_the_unit_size(units):
    assert effect_of(units) == 4


def test_the_design_effect_tells_copies_from_independent_answers():
    right = np.random.default_rng(0).random((2000, 4)) < 0.8
    assert effect_of(right) == pytest.approx(1, abs=0.1)
    assert effect_of(right[:, [0] * 4]) == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(("k", "n"), [(0, 10), (1, 1), (3, 10), (10, 10), (198, 200)])
def test_the_proportion_interval_matches_scipy(k, n):
    expected = stats.binomtest(k, n).proportion_ci(method="wilsoncc")
    assert intervals.proportion_interval(k, n) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("n", [5, 20, 200, 2000])
def test_the_proportion_interval_covers_every_rate(n):
    k, rate = np.arange(n + 1), np.geomspace(1e-5, 0.5, 300)[:, None]
    covered = simulation.covers(intervals.proportion_interval(k, n), rate)
    assert (covered * stats.binom.pmf(k, n, rate)).sum(axis=1).min() > 0.94


def test_no_answers_give_nan():
    empty = np.zeros(10)
    found = [
        *intervals.proportion_interval(0, 0),
        *intervals.brier_interval(moments_of([]), 1),
        *intervals.ece_interval(*[empty] * 5),
        *intervals.temperature_interval(np.nan, 0, 0, 0),
        intervals.ece(*[empty] * 3),
        intervals.ece_noise_floor(empty, empty),
    ]
    assert np.isnan(found).all()


@pytest.mark.parametrize("n", [1, 2, 200])
@pytest.mark.parametrize("loss", [0, 0.5, 2])
def test_equal_losses_still_give_brier_an_interval(loss, n):
    low, high = intervals.brier_interval(copies(1, n, n * loss, n * loss**2), 2)
    assert 0 <= low <= loss <= high <= 2
    assert low < high


def test_ece_weighs_bins_by_their_answers():
    n = np.array([2, 8, 40])
    assert intervals.ece(n, [2, 5, 35], n * [0.609, 0.833, 0.977]) == pytest.approx(0.1305, abs=5e-5)


def test_a_flat_loss_leaves_the_temperature_open():
    assert intervals.temperature_interval(0.05, 0, 0, 100) == (0.05, 20)


@pytest.mark.parametrize("unit_size", [1, 5])
@pytest.mark.parametrize(
    "name", ["calibrated", "overconfident", "99% accurate", "99% accurate, stating 99.9%"]
)
def test_intervals_cover_the_truth_and_narrow(name, unit_size):
    rng = np.random.default_rng(1)
    trials = [simulation.trial(rng, 2000, MODELS[name], n, unit_size) for n in simulation.SIZES]
    for metric in trials[0]:
        coverage, width = np.array([trial[metric] for trial in trials]).T
        assert coverage.min() >= 0.93, metric
        assert (np.diff(width) < 0).all(), metric


def test_the_noise_floor_is_what_calibrated_models_show():
    for row in simulation.noise_floor(np.random.default_rng(0), 500):
        assert row["ece_noise_floor"] == pytest.approx(row["mean ece"], rel=0.1)
