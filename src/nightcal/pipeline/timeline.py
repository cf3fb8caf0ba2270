"""Which nights a row counts for, as a mask with one bit per night.

Duplicates, corrections and the window are then bit operations, done once for a whole backfill.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcal.nights import Span
from nightcal.pipeline.arrays import Array, numbers, opens_run, union_by
from nightcal.stats.drift import RECENT_DAYS

MAX_NIGHTS = 32
UNDATED = np.iinfo(np.int64).min


class Timeline:
    """Days are numbered from 1. Day 0 is all earlier time, and `after` all later time."""

    def __init__(self, span: Span) -> None:
        self.count = len(span.nights)
        self.every = np.uint32(2**self.count - 1)
        self._midnights = np.array(span.midnights)
        self.after = len(self._midnights)
        day = np.arange(self.after + 1)[:, None]
        last = np.array([span.window(night).stop for night in range(self.count)])
        bits = np.uint32(1) << np.arange(self.count, dtype=np.uint32)

        def nights_within(days: int) -> Array:
            return np.asarray((((day <= last) & (day > last - days)) * bits).sum(axis=1, dtype=np.uint32))

        self.known = nights_within(self.after + 1)
        """By day: the nights that end after it."""
        self.in_window = nights_within(span.window_days)
        self.recent = nights_within(min(RECENT_DAYS, span.window_days))

    def day(self, at: Array) -> Array:
        # A file's rows mostly span few days, and only those are searched.
        first, last = np.searchsorted(self._midnights, [at.min(), at.max()], "right")
        days = first + np.searchsorted(self._midnights[first:last], at, "right")
        return np.asarray(days, np.int16 if self.after < 2**15 else np.int32)


def on(nights: Array, night: int) -> Array:
    live: Array = nights & np.uint32(1 << night) != 0
    return live


def spread(nights: Array, count: int) -> Array:
    """Masks as booleans, (nights, rows)."""
    live: Array = nights & (np.uint32(1) << np.arange(count, dtype=np.uint32))[:, None] != 0
    return live


def tally(group: Array, nights: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs of group and mask, with how often each occurs."""
    if nights.max(initial=0) <= 1:  # A single night needs no hashing.
        counts = np.bincount(group if nights.all() else group[nights == 1])
        groups = np.flatnonzero(counts)
        return groups, np.ones(len(groups), np.uint32), counts[groups]
    counted = pc.value_counts(pa.array(group.astype(np.int64) << 32 | nights))
    pairs = numbers(counted.field("values"))
    return pairs >> 32, pairs.astype(np.uint32), numbers(counted.field("counts"))


def count_by_night(group: Array, size: int, nights: Array, weights: Array, count: int) -> Array:
    """The weight of each group on each night, (groups, nights)."""
    columns = [np.bincount(group, weights * on(nights, night), size) for night in range(count)]
    return np.stack(columns, axis=1).astype(np.int64)


class Standing(NamedTuple):
    """Per row, the nights on which it is each of these. On its other nights a later row wins."""

    wins: Array
    repeats: Array
    """Ties for latest with the winner, and agrees with it."""
    conflicts: Array
    """Ties for latest with a row that disagrees."""


def latest(
    key: Array,
    at: Array,
    eligible: Array,
    content: Callable[[Array], Array],
    precedence: Callable[[Array], Array] = np.zeros_like,
) -> Standing:
    """Per key and night, the latest eligible row wins.

    `content(rows)` is equal for rows that agree; of those, the least `precedence(rows)` wins.
    """
    standing = Standing(eligible.copy(), np.zeros_like(eligible), np.zeros_like(eligible))
    repeated = np.bincount(key) > 1
    if not repeated.any():
        return standing
    rows = np.flatnonzero(repeated.take(key))
    rows = rows[np.lexsort((precedence(rows), ~at[rows], key[rows]))]
    leads = opens_run(key[rows], at[rows])
    tie, leaders = np.cumsum(leads) - 1, rows[leads]
    # A later row leaves the window later too, so only the next one in time can hide a row.
    hidden = np.where(opens_run(key[leaders]), np.uint32(0), np.roll(eligible[leaders], 1))
    newest = eligible[rows] & ~hidden[tie]
    value = content(rows)
    disputed = union_by(tie, len(leaders), value != value[leads][tie])[tie]
    standing.wins[rows] = newest * (leads & ~disputed)
    standing.repeats[rows] = newest * (~leads & ~disputed)
    standing.conflicts[rows] = newest * disputed
    return standing
