"""A version's merged sums for one night, with the views of them that several tables use."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcal.pipeline.arrays import Array
from nightcal.pipeline.join.facts import OUTSIDE, RIGHT, WRONG
from nightcal.pipeline.measure.sums import Current, Refitted
from nightcal.pipeline.plan import Plan
from nightcal.pipeline.versions import KINDS
from nightcal.stats.arrays import floats, pool, ratio
from nightcal.stats.intervals import proportion_interval
from nightcal.stats.moments import Moments, design_effect
from nightcal.tables import ALL


def with_all_types(by_type: Array, axis: int = 0) -> Array:
    return np.concatenate([by_type, by_type.sum(axis=axis, keepdims=True, dtype=float)], axis=axis)


@dataclass(frozen=True)
class Histogram:
    """Answers by confidence, (..., bins) each."""

    answers: Array
    n: Array
    correct: Array
    outside: Array

    @classmethod
    def of(cls, states: Array) -> "Histogram":
        by_state = np.moveaxis(floats(states), -2, 0)
        return cls(
            by_state.sum(axis=0),
            by_state[RIGHT] + by_state[WRONG] + by_state[OUTSIDE],
            by_state[RIGHT],
            by_state[OUTSIDE],
        )


class Totals:
    """Arrays are (types + 1, slots, ...) unless said: the last type is `all`, the first slot the whole."""

    def __init__(self, plan: Plan, night: int, current: Current, refitted: Refitted) -> None:
        self.plan, self.night, self.current, self.refitted = plan, night, current, refitted
        self.settings, self.grid, self.layout, self.kinds = (
            plan.settings,
            plan.grid,
            plan.layouts[night],
            plan.refit.kinds,
        )
        self.types = np.array([*(KINDS[kind] for kind in self.kinds), ALL], object)
        self.slice_key, self.slice_value = self.layout.names(self.settings.slice_keys)
        self.bins = Histogram.of(with_all_types(pool(current.states, self.grid.reporting_starts)))
        """By reporting bin."""
        self.bin_confidence = with_all_types(pool(current.confidence, self.grid.reporting_starts))
        self.n_answers, self.n = self.bins.answers.sum(axis=-1), self.bins.n.sum(axis=-1)
        self.ready = current.decisions[1] >= self.settings.min_decisions
        self.right = Moments(*current.moments[0])
        self.effect = design_effect(self.right, self.right.total * (1 - ratio(self.right.total, self.n, 0)))
        self.present = self.n_answers[:-1, 0] > 0
        """By type: a backfill's plan may hold types that this night does not."""

    def of_ready(self, by_type: Array) -> Array:
        """(types, slots, ...) -> (ready rows, ...). Fine histograms are too large to handle for every row."""
        slots = self.ready[-1]
        own: Array = with_all_types(by_type[:, slots])[self.ready[:, slots]]
        return own

    @cached_property
    def fine(self) -> Histogram:
        """Of the ready rows."""
        return Histogram.of(self.of_ready(self.current.states))

    @cached_property
    def whole(self) -> Histogram:
        """(current or fitted temperature, types, fine bins)"""
        return Histogram.of(np.stack([self.current.states[:, 0], self.refitted.states[:, 0]]))

    def spread(self, of_ready: Array) -> Array:
        """(ready rows, ...) -> every row, with NaN for the others."""
        values = np.full((*self.ready.shape, *of_ready.shape[1:]), np.nan)
        values[self.ready] = of_ready
        return values

    def row_keys(self, extra_axes: int = 0) -> dict[str, Array]:
        tail = (None,) * extra_axes
        return {
            "question_type": self.types[:, None, *tail],
            "slice_key": self.slice_key[:, *tail],
            "slice_value": self.slice_value[:, *tail],
        }

    def curve(
        self, n: Array, true: Array, stated: Array, effect: Array, shown: Array | bool = True
    ) -> dict[str, Array]:
        """The columns of a reliability diagram, from sums by reporting bin."""
        counted = n * shown
        low, high = proportion_interval(true, counted, effect[..., None])
        return {
            "bin": np.arange(n.shape[-1]),
            "lo": self.grid.edges[:-1],
            "hi": self.grid.edges[1:],
            "n": n,
            "confidence": ratio(stated, counted),
            "accuracy": ratio(true, counted),
            "accuracy_lo": low,
            "accuracy_hi": high,
        }
