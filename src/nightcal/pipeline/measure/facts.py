"""A shard's facts, one schema version at a time."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcal.pipeline import shards
from nightcal.pipeline.arrays import Array, codes_of, factorize, numbers, opens_run, union_by
from nightcal.pipeline.join.facts import FACTS, UNLABELLED
from nightcal.pipeline.versions import KINDS
from nightcal.stats.tempering import Distributions

Rows = Array | slice


class Shard:
    def __init__(self, pieces: Mapping[str, list[Any]]) -> None:
        self.columns = shards.gather(pieces[FACTS])
        rest = self.columns.pop("rest")
        self.ids = self.columns.pop("decision_id")
        self.values, offsets = numbers(rest.flatten()), numbers(rest.offsets)
        self.arrays = {
            "start": offsets[:-1] - offsets[0],
            "size": np.diff(offsets),
            **{
                name: codes_of(column) if pa.types.is_dictionary(column.type) else numbers(column)
                for name, column in self.columns.items()
            },
        }

    def versions(self, split: bool) -> Iterator["Facts"]:
        version = self.arrays["version"]
        if version.min() == version.max():
            yield Facts(self, int(version[0]), slice(None), split)
            return
        order = shards.by_shard(version)
        for rows in np.split(order, np.flatnonzero(opens_run(version[order]))[1:]):
            yield Facts(self, int(version[rows[0]]), rows, split)


class Facts:
    """The facts that one schema version has in one shard. A decision's rows are next to each other."""

    def __init__(self, shard: Shard, version: int, rows: Rows, split: bool) -> None:
        self.shard, self.version, self._rows, self._split = shard, version, rows, split
        self._taken: dict[str, Array] = {}
        self.count = len(self["kind"])
        self.labelled = np.flatnonzero(self["state"] != UNLABELLED)
        self.first_position = int(self["position"].min())
        """Orders this part among the version's parts in other shards."""

    def __getitem__(self, name: str) -> Array:
        """A column; dictionaries give their codes. One that was not logged reads as -1."""
        if name not in self._taken:
            column = self.shard.arrays.get(name)
            if column is None:
                self._taken[name] = np.full(self.count, -1, np.int8)
            else:
                self._taken[name] = column if isinstance(self._rows, slice) else column.take(self._rows)
        return self._taken[name]

    @cached_property
    def decision(self) -> Array:
        return np.cumsum(self["opens"], dtype=np.intp) - 1

    @cached_property
    def unit(self) -> Array:
        return factorize(self["position"], 2**64)[0].astype(np.intp) if self._split else self.decision

    def distributions(self, rows: Rows) -> Distributions:
        return Distributions(self.shard.values, self["start"][rows], self["size"][rows], self["kind"][rows])

    def halves(self) -> tuple[Array, Array]:
        """The nights on which each labelled fact is odd, numbering from this part's start; and by kind,
        the nights on which this part holds an odd number of decisions, which flips the next part.
        """
        totals = np.zeros(len(KINDS), np.uint32)
        if self._split or not len(self.labelled):
            return np.where(self["position"][self.labelled] & 1, ~np.uint32(0), np.uint32(0)), totals
        decision, unique = factorize(self.decision[self.labelled], self.count)
        first = np.flatnonzero(self["opens"])[unique]
        ids = self.shard.ids.take(first if isinstance(self._rows, slice) else self._rows[first])
        keys = pa.table({"position": self["position"][first], "id": ids})
        order = numbers(pc.sort_indices(keys, [("position", "ascending"), ("id", "ascending")]))
        cell = decision * len(KINDS) + self["kind"][self.labelled]
        counted = union_by(cell, len(unique) * len(KINDS), self["nights"][self.labelled])
        counted = counted.reshape(-1, len(KINDS))[order]
        # The parity of a running count is a running XOR, for every night at once.
        running = np.bitwise_xor.accumulate(counted, axis=0)
        before = np.empty_like(running)
        before[order] = running ^ counted
        return before.ravel()[cell], running[-1]
