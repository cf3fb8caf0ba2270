from importlib.resources import files

import numpy as np
import pytest
import yaml

from benchmarks.simulations import drift as simulation
from nightcal.stats.drift import calibration_drift, confidence_drift

pytestmark = pytest.mark.filterwarnings("error")


def calibration(before, now, days=83):
    """Each side is (labels, right) per day, at confidence 0.9."""
    n, right = np.array([before] * days + [now] * 7).T
    return calibration_drift(n, right, 0.9 * n, 0.09 * n, np.arange(days + 7) >= days)


def test_the_simulations_use_the_default_limit():
    suite = yaml.safe_load((files("nightcal.conf") / "quality/version_results.yml").read_text("utf-8"))
    checks = [check["kwargs"] for check in suite["expectations"]]
    assert [c["min_value"] for c in checks if c["column"].endswith("_drift")] == [simulation.LIMIT] * 2


def test_it_gives_the_gap_before_and_now():
    assert calibration((100, 90), (100, 70)) == pytest.approx((0, 0, -0.2), abs=1e-12)
    assert calibration((100, 90), (100, 90)).p == pytest.approx(1)


@pytest.mark.parametrize(("now", "days"), [((4, 0), 83), ((0, 0), 83), ((100, 50), 2), ((100, 50), 0)])
def test_too_little_to_compare_is_not_judged(now, days):
    assert np.isnan(calibration((100, 90), now, days).p)


def test_one_odd_answer_among_constant_confidences_is_no_drift():
    confidence = np.full((90, 100), 0.999)
    confidence[-1, 0] = 0.5
    found = confidence_drift(np.full(90, 100), confidence.sum(1), (confidence**2).sum(1), np.arange(90) >= 83)
    assert found.p > 0.5
    assert found[1:] == pytest.approx((0.999, confidence[83:].mean(), 0, confidence[83:].std()), abs=1e-6)


@pytest.mark.parametrize("traffic", simulation.STEADY)
def test_steady_schemas_are_rarely_alerted_in_90_nights(traffic):
    alerts = simulation.alerts(np.random.default_rng(0), 100, 90, **simulation.STEADY[traffic])
    assert np.any(alerts, axis=(0, -1)).mean() <= 0.1


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ("accuracy falls 10 points", 0),
        ("accuracy falls 10 points, good and bad days", 0),
        ("confidence falls 3 points", 1),
        ("confidence spreads, same mean", 1),
    ],
)
def test_a_real_change_is_caught_within_7_nights_by_its_own_test(change, kind):
    alerts = simulation.alerts(np.random.default_rng(0), 200, 7, **simulation.CHANGES[change])
    caught = np.any(alerts, axis=-1).mean(axis=-1)
    assert caught[kind] >= 0.99
    assert caught[1 - kind] <= 0.02
