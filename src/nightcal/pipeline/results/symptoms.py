"""What a version's sums say about its data: its row of the `version_results` profile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nightcal.pipeline.arrays import Array
from nightcal.pipeline.results.days import Days
from nightcal.pipeline.results.proposals import EVEN, ODD, Validation
from nightcal.pipeline.results.totals import Totals
from nightcal.stats import drift, representative
from nightcal.stats.arrays import pool, range_starts, ratio

_ANSWERS_TO_COUNT_SCORES = 200
_MOST_DISTINCT_SCORES = 64
_MAKEUP_CUTS = np.arange(1, 10) / 10


def symptoms(totals: Totals, validation: Validation, days: Days) -> dict[str, Any]:
    grid, types, ready = totals.grid, totals.types, totals.ready[:-1, 0]
    answers, labels = totals.whole.answers[0], totals.whole.n[0]
    n_answers, unit_size = totals.n_answers[:-1, 0], totals.right.unit_size[:-1, 0]
    (agree, disagree), (abstain_agrees, abstain_disagrees) = totals.current.mismatches.tolist()
    zeros = totals.current.losses[2, :, 0].sum() - totals.bins.outside[-1, 0].sum()
    distinct = np.minimum(np.count_nonzero(answers, axis=-1), _MOST_DISTINCT_SCORES)
    rates = representative.label_rates(grid.lower, answers, labels, unit_size, grid.abstain).ratio
    unlabelled = ratio(
        representative.unlabelled(grid.lower, answers, labels, grid.abstain).sum(axis=-1), n_answers
    )
    even, odd = totals.refitted.halves[0, 0].sum(axis=-1).T
    scores = _worst(
        "n_distinct_scores",
        "distinct_scores_type",
        distinct,
        n_answers >= _ANSWERS_TO_COUNT_SCORES,
        types.item,
        -1,
    )
    return {
        "n_answers": int(totals.n_answers[-1, 0]),
        "n_labels": int(totals.n[-1, 0]),
        "n_answer_logged": agree + disagree,
        "n_answer_mismatch": disagree,
        "n_abstain_logged": abstain_agrees + abstain_disagrees,
        "n_abstain_mismatch": abstain_disagrees,
        "n_zero_on_label": round(zeros),
        **scores,
        **_worst("label_rate_ratio", "label_rate_type", rates, totals.n[:-1, 0] > 0, types.item),
        **_worst("unlabelled_traffic_share", "unlabelled_traffic_type", unlabelled, ready, types.item),
        **_worst(
            "half_size_gap",
            "half_size_type",
            ratio(np.abs(even - odd), even + odd),
            validation.ready,
            types.item,
        ),
        **_makeup(totals, validation.ready),
        **_drift(totals, days),
    }


def _worst(
    name: str, detail_name: str, values: Array, judged: Array, detail: Callable[[int], str], sign: int = 1
) -> dict[str, Any]:
    """The highest value among the judged types (the lowest for a negative sign), and a word on it."""
    if not judged.any():
        return {}
    worst = int(np.where(judged, sign * values, -np.inf).argmax())
    return {name: values[worst].item(), detail_name: detail(worst)}


def _least_likely(check: str, p: Array, detail: Callable[[int], str]) -> dict[str, Any]:
    tested = ~np.isnan(p)
    return _worst(f"{check}_p", f"{check}_detail", np.minimum(p * tested.sum(), 1), tested, detail, -1)


def _makeup(totals: Totals, ready: Array) -> dict[str, Any]:
    """One test of confidence and one per slice key, for each type."""
    if not ready.any():
        return {}
    layout, odd = totals.layout, totals.refitted.odd
    by_confidence = pool(totals.refitted.halves[0, 0], range_starts(totals.grid.lower, _MAKEUP_CUTS))
    halves = np.zeros((2, 1 + len(layout.sizes), len(ready), max(by_confidence.shape[-1], *layout.sizes)))
    halves[:, 0, :, : by_confidence.shape[-1]] = by_confidence.swapaxes(0, 1)
    for test, (start, size) in enumerate(zip(layout.starts, layout.sizes, strict=True), 1):
        halves[ODD, test, :, :size] = odd[:, start : start + size]
        halves[EVEN, test, :, :size] = totals.n[:-1, start : start + size] - odd[:, start : start + size]
    p, category = representative.half_makeup(halves[EVEN], halves[ODD], totals.right.unit_size[:-1, 0])

    def detail(index: int) -> str:
        test, kind = divmod(index, len(ready))
        if p[test, kind] == 1:
            return "no difference"
        if not test:
            return f"{totals.types[kind]}, by confidence"
        slot = layout.starts[test - 1] + category[test, kind]
        return f"{totals.types[kind]}, by {totals.slice_key[slot]} = {totals.slice_value[slot]}"

    return _least_likely("half_makeup", np.where(ready, p, np.nan).ravel(), detail)


def _drift(totals: Totals, days: Days) -> dict[str, Any]:
    recent, types = np.arange(days.n.shape[-1])[::-1] < drift.RECENT_DAYS, totals.types
    stated_variance = days.sum_confidence - days.sum_squared_confidence
    gap = drift.calibration_drift(days.n, days.n_correct, days.sum_confidence, stated_variance, recent)
    spread = drift.confidence_drift(
        days.n_answers, days.sum_confidence_all, days.sum_squared_confidence_all, recent
    )

    def gaps(kind: int) -> str:
        before, now = gap.gap_before[kind], gap.gap_now[kind]
        return f"{types[kind]}: accuracy minus confidence was {before:+.3f}, now {now:+.3f}"

    def spreads(kind: int) -> str:
        before = f"{spread.mean_before[kind]:.3f} ± {spread.spread_before[kind]:.3f}"
        now = f"{spread.mean_now[kind]:.3f} ± {spread.spread_now[kind]:.3f}"
        return f"{types[kind]}: confidence was {before}, now {now}"

    return _least_likely("calibration_drift", gap.p, gaps) | _least_likely(
        "confidence_drift", spread.p, spreads
    )
