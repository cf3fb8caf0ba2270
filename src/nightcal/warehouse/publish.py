"""Replacing nights in the output tables, so that a kill or a second writer never leaves a wrong whole."""

import logging
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa

from nightcal import tables
from nightcal.errors import NightcalError, UsageError
from nightcal.warehouse.exchange import Channel, Piece, note
from nightcal.warehouse.failures import blamed
from nightcal.warehouse.store import Nights, Rows, Store

RUNS = "runs"
PURGE_SHARE = 0.9
_GATHER_BYTES = 16 * 2**20  # Smaller tables are quicker to write from the driver.
_WRITERS = 4
_ATTEMPTS = 8

log = logging.getLogger(__name__)
Result = TypeVar("Result")


def check_destination(store: Store) -> None:
    """Refuse an output that cannot be written, or that holds someone else's data. Writes nothing."""
    with blamed(f"Cannot use the output {store.location}", "Check `output`.", UsageError):
        names = list(tables.outputs())
        layouts = _in_parallel(store.own_layout, names)
        store.check_writable([name for name, layout in zip(names, layouts, strict=True) if layout is None])


def complete_nights(store: Store, window_days: int) -> set[date]:
    """The nights that are published whole, and had ended when they were run."""
    runs = store.read(RUNS, [("window_days", "=", window_days)], ["night", "status", "partial"]).to_pylist()
    return {run["night"] for run in runs if run["status"] == "complete" and not run["partial"]}


def publish(store: Store, runs: pa.Table, rows: Mapping[str, Rows], *, force: bool) -> None:
    """Replace the nights of `runs` in every output table, with one commit per table."""
    started = time.monotonic()
    nights = Nights(runs["night"].to_pylist(), runs["window_days"][0].as_py())
    _check_nights(RUNS, runs, nights)
    checked = _checked({name: rows[name] for name in tables.outputs() if name != RUNS}, nights)
    with blamed(f"Cannot write to {store.location}"), store.exclusive() as alone:
        before = {run["night"]: run for run in store.read(RUNS, nights.filters).to_pylist()}
        if not force:
            _guard_against_purge(runs, before)
        for _ in range(_ATTEMPTS):
            marked = time.monotonic()
            _replace(store, nights, RUNS, _with(runs, status="publishing"))
            _in_parallel(lambda name: _replace(store, nights, name, checked[name]), checked)
            if alone or _still_ours(store, runs, nights):
                seconds = time.monotonic() - started
                done = _with(runs, status="complete", finished_at=datetime.now(UTC), publish_seconds=seconds)
                _replace(store, nights, RUNS, done)
                return
            # Our rows may have landed on top of theirs: let them finish, then write everything again.
            log.info("Another run is publishing the same night; waiting for it.")
            time.sleep((time.monotonic() - marked) * random.uniform(1, 3))
    raise NightcalError("Other runs kept publishing the same night. Run it again when they have ended.")


def _checked(rows: Mapping[str, Rows], nights: Nights) -> dict[str, Rows]:
    """Refuse stray rows before anything is written. The same pass brings small channels to the driver."""
    checked, channels = dict(rows), {}
    for name, given in rows.items():
        if isinstance(given, Channel):
            channels[name] = given
        else:
            _check_nights(name, given, nights)
    for spool in {channel.spool for channel in channels.values()}:
        names = {channel.name: name for name, channel in channels.items() if channel.spool is spool}
        small = {name for channel, name in names.items() if spool.sizes[channel] <= _GATHER_BYTES}
        inspected = spool.by_piece(list(names), partial(_inspect, names, small, nights))
        inspected.release()
        for name in small:
            schema = tables.outputs()[name].arrow
            pieces = [piece.cast(schema) for table, piece in inspected.notes if table == name]
            checked[name] = pa.concat_tables([pa.Table.from_batches([], schema), *pieces]).combine_chunks()
    return checked


def _inspect(
    names: Mapping[str, str], small: set[str], nights: Nights, channels: Mapping[str, list[pa.Table]]
) -> Iterator[Piece]:
    for channel, pieces in channels.items():
        for piece in pieces:
            _check_nights(names[channel], piece, nights)
            if names[channel] in small:
                yield note((names[channel], piece))


def _check_nights(name: str, rows: pa.Table, nights: Nights) -> None:
    # Delta checks this too, but not when it creates the table, and only after other tables have changed.
    for column, allowed in (("night", nights.dates), ("window_days", [nights.window_days])):
        if strays := set(rows[column].unique().to_pylist()).difference(allowed):
            raise NightcalError(
                f"A row of `{name}` has {column} {strays.pop()}, which is not being published. "
                "Nothing was written. This is a fault in nightcal: please report it."
            )


def _guard_against_purge(runs: pa.Table, before: Mapping[date, Mapping[str, Any]]) -> None:
    for run in runs.to_pylist():
        for what in ("decisions", "outcomes"):
            found, published = run[f"n_{what}"], before.get(run["night"], {}).get(f"n_{what}") or 0
            if found < PURGE_SHARE * published:
                raise NightcalError(
                    f"Night {run['night']} was published with {published:,} {what}, and the inputs now give "
                    f"{found:,}. They may have been purged, so nothing was written. To replace the night "
                    "anyway, use --force."
                )


def _still_ours(store: Store, runs: pa.Table, nights: Nights) -> bool:
    marks = store.read(RUNS, nights.filters, ["run_id"])
    return sorted(marks["run_id"].to_pylist()) == sorted(runs["run_id"].to_pylist())


def _replace(store: Store, nights: Nights, name: str, rows: Rows) -> None:
    with blamed(f"Cannot write {store.address(name)}", "The next run of this night repairs it."):
        for attempt in range(1, _ATTEMPTS + 1):
            layout = store.own_layout(name)
            if (
                layout
                and not layout.lacks(tables.outputs()[name])
                and _is_needless(store, nights, name, rows)
            ):
                return
            try:
                store.replace(name, nights, rows, layout)
                return
            except Exception as error:
                if attempt == _ATTEMPTS or not store.is_conflict(error):
                    raise
            time.sleep(random.uniform(0, 0.1 * 2**attempt))


def _is_needless(store: Store, nights: Nights, name: str, rows: Rows) -> bool:
    return (
        not isinstance(rows, Channel)
        and not len(rows)
        and not len(store.read(name, nights.filters, ["run_id"]))
    )


def _with(runs: pa.Table, **values: Any) -> pa.Table:
    return pa.Table.from_pylist([run | values for run in runs.to_pylist()], tables.outputs()[RUNS].arrow)


def _in_parallel(work: Callable[[str], Result], names: Iterable[str]) -> list[Result]:
    """After a failure, work that has begun ends before this returns: no write outlives the lock."""
    with ThreadPoolExecutor(_WRITERS) as pool:
        return list(pool.map(work, names))
