"""What can be automated: rows of `risk_coverage`, `thresholds` and `framing`."""

from collections.abc import Iterator

import numpy as np

from nightcal.pipeline.results.proposals import EVEN, ODD, Validation
from nightcal.pipeline.results.rows import Rows, only, rows
from nightcal.pipeline.results.totals import Histogram, Totals, with_all_types
from nightcal.stats import thresholds as certified
from nightcal.stats.arrays import accepted, pool, ratio
from nightcal.stats.framing import compare_framings

_SCALES = np.array(["current", "proposed"], object)[:, None, None]


def risk_coverage(totals: Totals, validation: Validation) -> Rows:
    grid, settings, slots = totals.grid, totals.settings, totals.ready[-1]
    starts, ready = grid.accepting(grid.thresholds), totals.ready[:, slots]
    by_temperature = np.stack(
        [pool(sums.states[:, slots], starts) for sums in (totals.current, totals.refitted)]
    )
    above = Histogram.of(accepted(with_all_types(validation.scales(by_temperature), axis=1)[:, ready]))
    coverage, error = ratio(above.answers, above.answers[..., :1]), 1 - ratio(above.correct, above.n)
    accuracy = cost = total = np.full(coverage.shape, np.nan)
    if settings.cascade:
        accuracy, cost, total = certified.cascade(coverage, error, *settings.cascade)
    cheapest = np.arange(len(starts)) == np.where(np.isnan(total), np.inf, total).argmin(
        axis=-1, keepdims=True
    )
    keys = {
        name: np.broadcast_to(key, totals.ready.shape)[totals.ready][:, None]
        for name, key in totals.row_keys().items()
    }
    return rows(
        np.ones(coverage.shape, bool),
        **keys,
        scale=_SCALES,
        threshold=grid.thresholds,
        is_abstain_threshold=starts == grid.abstain,
        coverage=coverage,
        n_accepted=above.n,
        error=error,
        out_of_schema_acted=ratio(above.outside, above.outside[..., :1]),
        cascade_accuracy=accuracy,
        cascade_cost=cost,
        total_cost=total,
        **only(~np.isnan(total), cheapest=cheapest),
    )


def thresholds(totals: Totals, validation: Validation) -> Rows:
    grid, refitted, targets = totals.grid, totals.refitted, np.array(totals.settings.target_errors)
    traffic, n, correct = (
        with_all_types(validation.scales(sums), axis=1)
        for sums in (totals.whole.answers, refitted.halves[:, 0], refitted.halves[:, 1])
    )
    same_type, any_type = (validation.scales(refitted.pairs[:, level]) for level in range(2))
    pairs = np.concatenate([same_type, any_type.sum(axis=1, keepdims=True)], axis=1)
    errors = n - correct
    found = certified.certify(
        grid.lower,
        traffic,
        n[:, :, EVEN],
        errors[:, :, EVEN],
        n[:, :, ODD],
        errors[:, :, ODD],
        pairs,
        targets,
        grid.abstain,
    )
    units, labels = totals.right.units[:, :1], totals.n[:, :1]
    ready = units >= totals.settings.min_decisions
    missing = np.ceil((totals.settings.min_decisions - units) * ratio(labels, units, 1))
    return rows(
        np.broadcast_to(totals.n_answers[:, :1] > 0, found.bin.shape),
        question_type=totals.types[:, None],
        scale=_SCALES,
        target_error=targets,
        reason=np.where(ready, found.reason, "not_ready"),
        labels_needed=np.where(ready, found.labels_needed, np.fmax(found.labels_needed, missing)),
        **only(
            ready,
            threshold=np.where(found.bin < 0, np.nan, grid.lower[found.bin]),
            coverage=found.coverage,
            error=found.error,
            error_upper=found.error_upper,
            n_accepted=found.n_accepted,
            uncertified_coverage=certified.widest_coverage(
                traffic, n.sum(axis=2), errors.sum(axis=2), targets
            ),
        ),
    )


def framing(totals: Totals) -> Iterator[Rows]:
    grid = totals.grid
    for (choice, _), joint in zip(totals.plan.framings, totals.current.framings, strict=True):
        compared, decisions = (
            compare_framings(grid.lower, joint, grid.accepting(grid.thresholds)),
            joint.sum(dtype=np.int64),
        )
        yield rows(
            np.ones(len(grid.thresholds), bool),
            question_id=choice,
            threshold=grid.thresholds,
            n_decisions=decisions,
            **only(decisions >= totals.settings.min_decisions, **compared._asdict()),
        )
