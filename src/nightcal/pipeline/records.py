"""The tables that the driver makes: `runs`, `quality_checks` and `quarantine`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from nightcal import tables
from nightcal.nights import Span
from nightcal.pipeline.compute import Computed
from nightcal.pipeline.join.ledger import Ledger
from nightcal.pipeline.join.scan import DECISIONS


def driver_tables(computed: Computed, span: Span, run: Mapping[str, Any], today: date) -> dict[str, pa.Table]:
    """`run` holds the columns of `runs` that are the same for every night."""
    shared = {"window_days": span.window_days, "run_id": run["run_id"]}
    declared = tables.outputs()
    checks = declared["quality_checks"]
    verdicts = {
        name: [shared[name]] * len(computed.verdicts)
        if name in shared
        else [getattr(verdict, name) for verdict in computed.verdicts]
        for name in checks.names
    }
    quarantined = [row | shared for row in _quarantined(computed.ledger, span)]
    runs = [{**run, **shared, **night} for night in _nights(computed, span, today)]
    return {
        "quality_checks": pa.table(verdicts, checks.arrow),
        "quarantine": pa.Table.from_pylist(quarantined, declared["quarantine"].arrow),
        "runs": pa.Table.from_pylist(runs, declared["runs"].arrow),
    }


def _nights(computed: Computed, span: Span, today: date) -> Iterator[dict[str, Any]]:
    ledger, decisions, proposed = computed.ledger, Counter[int](), Counter[int]()
    for summary in computed.summaries:
        decisions[summary.night] += summary.n_decisions
        proposed[summary.night] += summary.n_proposed
    blocked = {verdict.night for verdict in computed.verdicts if verdict.blocks}
    counted = {"n_rows": "rows", "n_answers": "answers", "n_duplicates": "duplicates", "n_outcomes": "labels"}
    for night, day in enumerate(span.nights):
        yield {
            "night": day,
            "blocked": day in blocked,
            "partial": day >= today,
            "point_in_time": not ledger.total("undated")[night],
            **{column: int(ledger.total(name)[night]) for column, name in counted.items()},
            "n_set_aside": sum(int(counts[:, night].sum()) for counts in ledger.reasons(DECISIONS).values()),
            "n_decisions": decisions[night],
            "n_proposed": proposed[night],
        }


def _quarantined(ledger: Ledger, span: Span) -> Iterator[dict[str, Any]]:
    for source, reason in ledger.samples:
        for night, day in enumerate(span.nights):
            for number, keys in enumerate(ledger.sample((source, reason), night).to_pylist()):
                yield {"night": day, "source": source, "reason": reason, "sample": number, **keys}
