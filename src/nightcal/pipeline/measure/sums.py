"""The sums of one schema version and night. Those of two sets of units add up to those of their union."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from nightcal.pipeline.arrays import Array
from nightcal.pipeline.measure.labels import LabelCounts

DAY_BINS = 20


@dataclass(frozen=True)
class Sums:
    """Axes: T types, S slots, B fine bins, D days of the span, Q questions, and `facts.STATES`."""

    def merged(self, other: Self, sign: int = 1) -> Self:
        def merge(left: Any, right: Any) -> Any:
            if isinstance(left, LabelCounts):
                return left.merged(right, sign)
            return (np.add if sign > 0 else np.subtract)(
                left, right, dtype=np.result_type(left, right, np.int64)
            )

        return replace(
            self, **{f.name: merge(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)}
        )

    def narrowed(self) -> Self:
        """Counts in the smallest type that holds them: thousands of versions are mostly empty bins."""
        counts = {
            name: value for name, value in vars(self).items() if getattr(value, "dtype", None) == np.int64
        }
        return replace(
            self,
            **{
                name: value.astype(np.min_scalar_type(value.max(initial=0))) for name, value in counts.items()
            },
        )


@dataclass(frozen=True)
class Current(Sums):
    """At the current temperature. Nothing here depends on the halves or the fit."""

    states: Array
    """(T, S, STATES, B) answers."""
    confidence: Array
    """(T, S, B) Σ confidence of labelled answers."""
    decisions: Array
    """(2, T + 1, S) decisions, and those with an outcome."""
    moments: Array
    """(2, 6, T + 1, S) of being right, and of the Brier score."""
    losses: Array
    """(5, T, S) Σ top-label Brier, Σ log loss, zeros on the label, Σ level error, and how many have one."""
    abstentions: Array
    """(2, T, S) answers that abstained, and answers for which that is known."""
    labels: LabelCounts
    day_bins: Array
    """(T, D, DAY_BINS) answers."""
    day_traffic: Array
    """(3, T, D) abstentions, Σ confidence and Σ confidence² of all answers."""
    day_labels: Array
    """(6, T, D) labels, right ones, out-of-schema ones, Σ confidence, Σ confidence², Σ Brier."""
    judged: Array
    """(Q, B) yes/no answers by P(true)."""
    judged_pairs: Array
    """(Q,) Σ over units of (those answers)²."""
    judged_probability: Array
    """(Q, B) Σ P(true) of the labelled ones."""
    framings: Array
    """(pairs, B, B) decisions by the choice's confidence and the highest P(true)."""
    mismatches: Array
    """(2, 2) answers that agree and disagree with their logged `answer`, then `x_abstain`."""


@dataclass(frozen=True)
class Refitted(Sums):
    """What depends on the halves and the fit. A first axis of 2 is the current, then the fitted scale."""

    states: Array
    """(T, S, STATES, B) answers at the fitted temperature."""
    halves: Array
    """(2, 3, T, half, B) labels, right ones and Σ confidence."""
    pairs: Array
    """(2, 2, T, B) for odd answers, Σ of how many their unit has: of the same type, then of any."""
    losses: Array
    """(2, 2, T) Σ Brier and Σ log loss of odd answers."""
    odd: Array
    """(T, S) odd answers."""
    change: Array
    """(6, T, S) moments of the odd answers' change in log loss."""
    change_floor: Array
    """(T, S) Σ of its variance."""
    curvature: Array
    """(3, T) on the even half: Σ second derivative, Σ squared unit gradient, units."""
    judged: Array
    """(true or false label, half, Q, B) yes/no answers by P(true)."""
