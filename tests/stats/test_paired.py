import numpy as np
import pytest
from scipy import stats

from benchmarks.simulations.models import copies
from nightcal.stats.paired import harmed, loss_change_p_values

pytestmark = pytest.mark.filterwarnings("error")


def moments_of(change, size=1):
    return copies(size, change.shape[-1], change.sum(-1), (change**2).sum(-1))


@pytest.mark.parametrize("size", [1, 5])
def test_without_a_floor_it_is_the_t_test_over_units(size):
    change = np.random.default_rng(0).normal(-0.2, 1, 60)
    expected = [stats.ttest_1samp(change, 0, alternative=side).pvalue for side in ("less", "greater")]
    assert loss_change_p_values(moments_of(change, size), 0) == pytest.approx(expected)


def test_no_change_and_too_few_units():
    assert loss_change_p_values(moments_of(np.zeros(10)), 0) == (1, 1)
    assert np.isnan(loss_change_p_values(moments_of(np.ones(1)), 1)).all()


@pytest.mark.parametrize("size", [1, 5])
def test_sharpening_a_calibrated_model_is_no_gain_just_because_no_mistake_was_seen(size):
    old, new = np.array([0.99, 0.01]), np.array([0.999, 0.001])
    change = np.log(old / new)
    sample = moments_of(change[np.random.default_rng(0).binomial(1, 0.01, (2000, 100))], size)
    floor = 100 * size * (old + new) / 2 @ change**2
    assert (loss_change_p_values(sample, floor, size)[0] < 0.05).mean() <= 0.05


def test_harm_is_corrected_for_the_slices_that_were_tested():
    p = [[0.016, np.nan, 0.5, 0.024], [0.017, np.nan, 0.5, 0.024], [np.nan] * 4]
    assert harmed(p).tolist() == [[True, False, False, True], [False] * 4, [False] * 4]
    assert harmed([]).shape == (0,)
