"""Counts of what became of the input rows, by night, with a sample of those set aside."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcal.pipeline.arrays import Array, numbers
from nightcal.pipeline.slices import NULL
from nightcal.pipeline.timeline import count_by_night, on, tally

SAMPLE_ROWS = 100


@dataclass
class Ledger:
    nights: int
    counts: dict[str | tuple[str, str], Array] = field(default_factory=dict)
    """By name, or by source and reason for rows set aside: (groups, nights)."""
    samples: dict[tuple[str, str], pa.Table] = field(default_factory=dict)

    def count(
        self, name: str | tuple[str, str], nights: Array, group: Array | None = None, size: int = 1
    ) -> None:
        """Count each row on the nights of its mask."""
        if group is None and self.nights == 1:
            self.add(name, np.array([[np.count_nonzero(nights)]]))
        elif nights.any():
            groups, masks, weights = tally(np.zeros(len(nights), np.int8) if group is None else group, nights)
            self.add(name, count_by_night(groups, size, masks, weights, self.nights))

    def set_aside(
        self, name: tuple[str, str], nights: Array, keys: pa.Table, version: Array, size: int
    ) -> None:
        rows = np.flatnonzero(nights)
        if len(rows):
            self.count(name, nights[rows], version[rows], size)
            named = [column.take(rows).cast(pa.string()) for column in keys.columns]
            named = [pc.if_else(pc.equal(text, ""), None, text).fill_null(NULL) for text in named]
            self._sample(name, pa.table([*named, nights[rows]], ["decision_id", "question_id", "nights"]))

    def merge(self, other: Self) -> None:
        for name, counts in other.counts.items():
            self.add(name, counts)
        for source_and_reason, sample in other.samples.items():
            self._sample(source_and_reason, sample)

    def by_group(self, name: str, size: int) -> Array:
        return self.counts.get(name, np.zeros((size, self.nights), np.int64))

    def total(self, name: str) -> Array:
        totals: Array = self.by_group(name, 1).sum(axis=0)
        return totals

    def reasons(self, source: str) -> dict[str, Array]:
        return {name[1]: counts for name, counts in self.counts.items() if name[:1] == (source,)}

    def sample(self, name: tuple[str, str], night: int) -> pa.Table:
        rows = self.samples[name]
        return rows.filter(on(numbers(rows["nights"]), night))[:SAMPLE_ROWS].drop_columns("nights")

    def add(self, name: str | tuple[str, str], counts: Array) -> None:
        self.counts[name] = self.counts.get(name, 0) + counts

    def _sample(self, name: tuple[str, str], rows: pa.Table) -> None:
        """Keep each night's first keys, so that the sample does not depend on the sharding."""
        rows = pa.concat_tables([rows, self.samples[name]]) if name in self.samples else rows
        order = numbers(pc.sort_indices(rows, [("decision_id", "ascending"), ("question_id", "ascending")]))
        nights = numbers(rows["nights"])[order]
        kept = [np.flatnonzero(on(nights, night))[:SAMPLE_ROWS] for night in range(self.nights)]
        self.samples[name] = rows.take(order[np.unique(np.concatenate(kept))])
