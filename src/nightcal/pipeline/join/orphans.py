"""Telling outcomes that have no decision from outcomes of decisions older than the window."""

from datetime import timedelta

import numpy as np

from nightcal.nights import Span
from nightcal.pipeline.arrays import Array, numbers
from nightcal.pipeline.join.resolve import UNMATCHED, UNMATCHED_SCHEMA
from nightcal.pipeline.sources import Input
from nightcal.pipeline.timeline import spread
from nightcal.warehouse.exchange import Spool

_LIKELY_DAYS = 30


def count_older(resolved: Spool, unmatched: Array, decisions: Input, span: Span) -> Array:
    """By night, how many of the unmatched outcomes have a decision before the span.

    Most belong to the days just before it, so all of history is read only when some are left.
    """
    older = np.zeros_like(unmatched)
    for first in (span.first_day - timedelta(days=_LIKELY_DAYS), None):
        if (older == unmatched).all():
            break
        wanted = resolved.frame(UNMATCHED, UNMATCHED_SCHEMA)
        history = decisions.frame.where(
            decisions.days("decided_at", first, span.first_day - timedelta(days=1))
        )
        ids = history.selectExpr("CAST(decision_id AS STRING) AS decision_id")
        # In two steps, so that the engine holds only the few wanted ids and streams the history.
        found = wanted.join(
            ids.join(wanted.select("decision_id"), "decision_id", "left_semi"), "decision_id", "left_semi"
        )
        counts = found.groupBy("nights").count().toArrow()
        older = spread(numbers(counts["nights"]).astype(np.uint32), len(span.nights)) @ numbers(
            counts["count"]
        )
    return older
