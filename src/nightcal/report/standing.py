"""How long a proposal has stood. Borderline fits come and go; a real one returns every night."""

from collections import Counter
from datetime import date
from typing import Any

from nightcal.report.published import GROUP_KEY, Night, Row, Rows, read_whole
from nightcal.warehouse.store import Filter, Store

NIGHTS = 7
_PROPOSED: Filter = ("status", "=", "proposed")


def recent_runs(night: Night) -> list[Row]:
    """The published ones among the 7 calendar nights that end with this one."""
    return [*(run for run in night.earlier if (night.day - run["night"]).days < NIGHTS), night.run]


def nights_stood(night: Night, runs: list[Row]) -> Counter[tuple[Any, ...]]:
    """For each schema version and question type, how many of these runs proposed a temperature."""
    proposed = Rows(night.read_runs(runs, "proposals", _PROPOSED, columns=GROUP_KEY), GROUP_KEY)
    return Counter({key: len(rows) for key, rows in proposed.by_key.items()})


def new_proposals(store: Store, night: date, window_days: int) -> list[Row]:
    """The night's `proposed` rows that stood on none of the 7 published nights before it.

    Looking back further than one night keeps a borderline proposal from being announced at each return.
    """

    def reader(published: Night) -> list[Row]:
        stood = nights_stood(published, [*published.earlier[-NIGHTS:], published.run])
        tonight = Rows(published.read("proposals", _PROPOSED), GROUP_KEY)
        return [row for key in sorted(tonight.by_key) if stood[key] == 1 for row in tonight.of(key)]

    return read_whole(store, window_days, night, reader)
