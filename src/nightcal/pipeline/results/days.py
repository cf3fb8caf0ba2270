"""Rows of `daily_metrics`."""

from dataclasses import dataclass

import numpy as np

from nightcal.pipeline.arrays import Array, opens_run
from nightcal.pipeline.measure.current import day_bins
from nightcal.pipeline.results.rows import Rows, only, rows
from nightcal.pipeline.results.totals import Totals
from nightcal.stats.arrays import floats, pool
from nightcal.stats.representative import predicted_correct


@dataclass
class Days:
    """The window's sums, (types, days) each."""

    n_answers: Array
    n_abstained: Array
    sum_confidence_all: Array
    sum_squared_confidence_all: Array
    n: Array
    n_correct: Array
    n_out_of_schema: Array
    sum_confidence: Array
    sum_squared_confidence: Array
    sum_brier: Array

    @classmethod
    def of(cls, totals: Totals) -> "Days":
        current, window = totals.current, totals.settings.span.window(totals.night)
        answers = floats(current.day_bins[:, window]).sum(axis=-1)
        labels = current.day_labels[..., window]
        return cls(answers, *current.day_traffic[..., window], *(labels * (labels[0] > 0)))


def daily_metrics(totals: Totals, days: Days) -> Rows:
    span, whole = totals.settings.span, totals.whole
    window, starts = span.window(totals.night), np.flatnonzero(opens_run(day_bins(totals.grid.lower)))
    labelled = (
        pool(sums, starts) for sums in (whole.n[0], whole.correct[0], totals.current.confidence[:, 0])
    )
    predicted = predicted_correct(totals.current.day_bins[:, window], days.sum_confidence_all, *labelled)
    return rows(
        days.n_answers > 0,
        question_type=totals.types[:-1, None],
        day=np.datetime64(span.first_day) + np.arange(window.start, window.stop),
        **vars(days),
        **only(totals.ready[:-1, :1], sum_predicted_correct=predicted),
    )
