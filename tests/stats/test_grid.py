import numpy as np
import pytest

from nightcal.stats.arrays import pool
from nightcal.stats.grid import MILLION, Grid

TENTHS = tuple(np.arange(11) / 10)
EVERY = np.arange(MILLION + 1) / MILLION


def reporting_bin(grid, confidence):
    return np.searchsorted(grid.reporting_starts, grid.bin(confidence), "right") - 1


@pytest.mark.parametrize("own", [None, 0, 0.7, 0.73219, 1])
def test_each_threshold_accepts_exactly_the_confidences_at_or_above_it(own):
    grid = Grid(TENTHS, False, 0.4321, own)
    first_of_bin = np.searchsorted(grid.bin(EVERY), np.arange(grid.size))
    assert (np.diff(grid.bin(EVERY)) >= 0).all()
    assert EVERY[first_of_bin].tolist() == grid.lower.tolist()
    for threshold in (*grid.thresholds, 0.4321):
        assert grid.lower[grid.accepting(threshold)] == threshold
    assert grid.abstain is None if own is None else grid.lower[grid.abstain] == own


def test_versions_share_one_histogram_shape():
    assert len({Grid(TENTHS, False, 0.5, own).size for own in (None, 0.7, 0.73219)}) == 1


@pytest.mark.parametrize("right_closed", [False, True])
@pytest.mark.parametrize("edges", [TENTHS, tuple(np.arange(16) / 15), (0, 1), (0, 0.999998, 1)])
def test_reporting_bins_are_whole_runs_of_fine_bins(edges, right_closed):
    grid = Grid(edges, right_closed, 0.5, 0.7)
    expected = np.digitize(EVERY, np.round(edges[1:-1], 6), right=right_closed)
    assert (reporting_bin(grid, EVERY) == expected).all()
    counts = pool(np.bincount(grid.bin(EVERY), minlength=grid.size), grid.reporting_starts)
    assert counts.tolist() == np.bincount(expected).tolist()


@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_confidence_on_an_edge_is_on_it_as_float_and_as_double(stored):
    confidence = np.array([0, 0.3, 0.6, 0.7, 1], stored).astype(float)
    assert reporting_bin(Grid(TENTHS, False, 0.5, None), confidence).tolist() == [0, 3, 6, 7, 9]
    assert reporting_bin(Grid(TENTHS, True, 0.5, None), confidence).tolist() == [0, 2, 5, 6, 9]
