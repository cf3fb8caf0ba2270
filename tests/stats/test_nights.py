"""The guarantees where they depend on how a night feeds the statistics. Each schema is one run."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulations import nights as simulation


@pytest.mark.parametrize("name", [name for name in simulation.GATEWAYS if name != "calibrated"])
def test_published_intervals_cover_and_alarms_stay_quiet(tmp_path, name):
    gateway = simulation.GATEWAYS[name]
    found = simulation.trial(tmp_path, np.random.default_rng(0), 200, gateway, 2000)
    assert min(found[metric] for metric in ("accuracy", "brier", "ece", "T")) >= 0.93
    assert found["harmed"] <= 0.05
    assert found["broke target"] <= 0.065
    assert gateway.temperature != 1 or found["proposed"] <= 0.05


def test_the_temperatures_interval_covers_with_few_units(tmp_path):
    gateway = simulation.GATEWAYS["overconfident, 5 copies per split_by group"]
    assert simulation.trial(tmp_path, np.random.default_rng(0), 200, gateway, 200)["T"] >= 0.93


def test_the_one_slice_that_a_temperature_harms_is_named(tmp_path):
    gateway = simulation.Gateway(2.5, odd_region=0.25)
    lake = simulation.night(tmp_path, np.random.default_rng(0), 5, gateway, 10_000)
    harmed = pd.DataFrame(lake.rows("metrics", question_type="noul", harmed=True))
    assert harmed[["slice_key", "slice_value"]].to_numpy().tolist() == [["region", "0"]] * 5
    assert [row["n_harmed_slices"] for row in lake.rows("proposals")] == [1] * 5
