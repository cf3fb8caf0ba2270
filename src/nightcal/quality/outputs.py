"""The last gate before publishing: output rows against their declarations. It runs in executors."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf, isfinite

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from nightcal.errors import NightcalError
from nightcal.tables import ARROW_TYPES, Column, Table, outputs

ROUNDING = 1e-9
"""How far floating-point sums may carry a figure past its range."""

Ids = NDArray[np.int64]


def check(tables: Mapping[str, pa.Table]) -> None:
    """Raise NightcalError when rows break their declaration.

    Any subset of the output tables and of their columns may be given, but always whole schema versions.
    """
    for name, fault in _faults(tables):
        raise NightcalError(
            f"The computed `{name}` table failed its check: {fault}. These results were not published. "
            "This is a fault in nightcal, not in your data: please report it with this message."
        )


def _faults(tables: Mapping[str, pa.Table]) -> Iterator[tuple[str, str]]:
    for name, rows in tables.items():
        if rows.num_rows:
            yield from ((name, fault) for fault in _table_faults(outputs()[name], rows))
    if "metrics" in tables and "reliability_bins" in tables:
        faults = _bin_faults(tables["metrics"], tables["reliability_bins"])
        yield from (("reliability_bins", fault) for fault in faults)


def _table_faults(declared: Table, rows: pa.Table) -> Iterator[str]:
    key = _key(declared, rows)
    for column in key:
        if pc.count(rows[column.name], "only_null").as_py():
            yield f"the key column {column.name} holds a null"
    for column in declared.columns:
        if column.name in rows.column_names and (column.range or column.type == "double"):
            yield from _value_faults(column, rows[column.name])
    ids = np.sort(_row_ids([rows], key), kind="stable")  # Linear on rows that come nearly in order.
    if repeats := np.count_nonzero(ids[1:] == ids[:-1]):
        yield f"the key ({', '.join(declared.key)}) is repeated, in {repeats:,} of {len(ids):,} rows"
    if declared.name == "proposals":
        proposed = pc.equal(rows["status"].cast(pa.string()), "proposed").fill_null(False)
        for name in rows.column_names:
            if name.startswith("proposed_") and not rows[name].is_valid().equals(proposed):
                yield f"{name} must be set when the status is `proposed`, and only then"
    if declared.name == "runs":
        parts = sum(rows[name].to_numpy() for name in ("n_answers", "n_duplicates", "n_set_aside"))
        if np.any(parts != rows["n_rows"].to_numpy()):
            yield "n_answers, n_duplicates and n_set_aside do not add up to n_rows"


def _value_faults(column: Column, values: pa.ChunkedArray) -> Iterator[str]:
    if values.null_count == len(values):
        return
    if pa.types.is_floating(values.type) and pc.any(pc.is_nan(values)).as_py():
        yield f"{column.name} holds NaN"
    low, high = column.range or (-inf, inf)
    for extreme in pc.min_max(values).as_py().values():
        if not isfinite(extreme):
            yield f"{column.name} holds an infinity"
        if not low - ROUNDING <= extreme <= high + ROUNDING:
            yield f"{column.name} holds {extreme:.10g}, outside {low:g} to {high:g}"


def _bin_faults(metrics: pa.Table, bins: pa.Table) -> Iterator[str]:
    if not metrics.num_rows and not bins.num_rows:
        return
    ids = _row_ids([metrics, bins], _key(outputs()["metrics"], metrics))
    distinct, owners = _codes([pa.array(ids)], pa.int64())
    of_metrics, of_bins = np.split(owners, [metrics.num_rows])
    if distinct > metrics.num_rows:
        yield "some bins belong to no row of `metrics`"
    if not np.bincount(of_bins, minlength=distinct).all():
        yield "a row of `metrics` has no bins"
    for name in ("n", "n_answers"):
        sums = np.bincount(of_bins, bins[name].to_numpy(), distinct)[of_metrics]
        if wrong := np.count_nonzero(sums != metrics[name].to_numpy()):
            yield f"the bins' {name} does not add up to that of `metrics`, in {wrong:,} of {len(sums):,} rows"


def _key(declared: Table, rows: pa.Table) -> list[Column]:
    return [c for c in declared.columns if c.name in declared.key and c.name in rows.column_names]


def _row_ids(tables: Sequence[pa.Table], key: Sequence[Column]) -> Ids:
    """One number per row of the tables, end to end. Rows have the same number when they have the same key."""
    ids, span = np.zeros(sum(rows.num_rows for rows in tables), np.int64), 1
    for column in key:
        arrays = [rows[column.name].combine_chunks() for rows in tables]
        distinct, codes = _codes(arrays, ARROW_TYPES[column.type])
        if span * distinct >= 2**63:
            span, ids = _codes([pa.array(ids)], pa.int64())
        if distinct > 1:
            ids *= distinct
            ids += codes
            span *= distinct
    return ids


def _codes(arrays: Sequence[pa.Array], value_type: pa.DataType) -> tuple[int, Ids]:
    """Number the arrays' values from 0. Of an encoded array, only the dictionary is hashed."""
    encoded = [array.dictionary_encode() for array in arrays]
    dictionaries = [array.dictionary.cast(value_type) for array in encoded]
    shared = pa.concat_arrays(dictionaries).dictionary_encode(null_encoding="encode")
    numbers = np.split(shared.indices.to_numpy().astype(np.int64), np.cumsum([len(d) for d in dictionaries]))
    codes = [lookup[array.indices.to_numpy()] for lookup, array in zip(numbers, encoded, strict=False)]
    return len(shared.dictionary), np.concatenate(codes)
