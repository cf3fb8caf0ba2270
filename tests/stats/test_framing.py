import numpy as np
import pytest

from nightcal.stats.framing import compare_framings

pytestmark = pytest.mark.filterwarnings("error")

LOWER = np.arange(20) / 20


def compare(choice, noul, bins):
    return compare_framings(LOWER, np.bincount(choice * 20 + noul, minlength=400).reshape(20, 20), bins)


def test_it_matches_counting_decisions():
    choice, noul = np.random.default_rng(0).binomial(19, [[0.7], [0.5]], (2, 500))
    for own, found in enumerate(zip(*compare(choice, noul, np.arange(20)), strict=True)):
        acts, matched = choice >= own, LOWER[noul] >= found[3]
        same = [acts.mean(), (noul >= own).mean(), (acts != (noul >= own)).mean()]
        assert found == pytest.approx([*same, found[3], matched.mean(), (acts != matched).mean()])
        assert abs(matched.sum() - acts.sum()) == min(abs((noul >= t).sum() - acts.sum()) for t in range(20))


def test_a_mere_shift_of_scale_disappears_at_matched_rates():
    choice = np.arange(10, 20)
    found = compare(choice, choice - 4, [15])
    assert np.ravel(found).tolist() == [0.5, 0.1, 0.4, 0.55, 0.5, 0]


def test_no_decisions():
    assert np.isnan(compare_framings(LOWER, np.zeros((20, 20)), [3])).all()
