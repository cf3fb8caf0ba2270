"""Yes/no questions as judges: rows of `judge_rates`, and their positive-class curves."""

import numpy as np

from nightcal.pipeline.results.rows import Rows, only, rows
from nightcal.pipeline.results.totals import Totals
from nightcal.pipeline.versions import KINDS, NOUL
from nightcal.stats import judge
from nightcal.stats.arrays import floats, pool, ratio

_COUNTS = ("n_answers", "n_positive", "n_negative")


def judge_rates(totals: Totals) -> tuple[Rows, Rows]:
    """For a version with yes/no questions."""
    grid, questions = totals.grid, np.flatnonzero(totals.current.judged[:-1].any(axis=-1))
    row = int(np.searchsorted(totals.kinds, NOUL)), 1 + questions
    ready, effect, names = totals.ready[row], totals.effect[row], totals.slice_value[row[1]]
    traffic = floats(totals.current.judged[questions])
    positives, negatives = floats(totals.refitted.judged[:, :, questions])
    threshold = totals.settings.judge_threshold
    per_unit = ratio(totals.current.judged_pairs[questions], traffic.sum(axis=-1), 1)
    rates = judge.judge_rates(
        grid.lower, traffic, positives, negatives, int(grid.accepting(threshold)), effect, per_unit
    )._asdict()
    counts, reason = (
        {name: rates.pop(name) for name in _COUNTS},
        np.where(ready, rates.pop("reason"), "not_ready"),
    )
    keys = {"question_type": KINDS[NOUL], "threshold": threshold}
    table = rows(
        np.ones(len(questions), bool),
        **keys,
        question_id=names,
        **counts,
        reason=reason,
        **only(ready, **rates),
    )

    true, labelled = positives.sum(axis=0), (positives + negatives).sum(axis=0)
    stated = totals.current.judged_probability[questions]
    n, true, stated = (pool(sums, grid.reporting_starts) for sums in (labelled, true, stated))
    curves = rows(
        np.broadcast_to(ready[:, None], n.shape),
        question_type=KINDS[NOUL],
        curve="positive_class",
        question_id=names[:, None],
        **totals.curve(n, true, stated, effect),
    )
    return table, curves
