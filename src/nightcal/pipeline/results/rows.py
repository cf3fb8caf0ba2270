"""Output rows, collected as NumPy columns and turned into Arrow once per shard."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nightcal.pipeline.arrays import Array, coded
from nightcal.tables import ARROW_TYPES, Column, Table

Rows = dict[str, Array]

_ROUNDING = 1e-7


def rows(keep: Array, **columns: Any) -> Rows:
    """One row for each true entry of `keep`, to whose shape every column broadcasts. NaN stands for null."""
    chosen, result = np.flatnonzero(keep), {}
    for name, values in columns.items():
        column = np.asarray(values)
        if column.shape != keep.shape:
            full = np.empty(keep.shape, object if column.dtype.kind == "U" else column.dtype)
            full[...] = column
            column = full
        result[name] = column.take(chosen)
    return result


def only(where: Array, **columns: Any) -> dict[str, Array]:
    """The columns, null elsewhere."""
    return {name: np.where(where, values, np.nan) for name, values in columns.items()}


def table(declared: Table, parts: Sequence[tuple[dict[str, Any], Rows]]) -> pa.Table:
    """Each part is the values that all its rows share, and the rows."""
    part = np.repeat(np.arange(len(parts)), [len(next(iter(own.values()))) for _, own in parts])
    columns = []
    for column in declared.columns:
        if column.name not in parts[0][0]:
            columns.append(_typed(column, np.concatenate([own[column.name] for _, own in parts])))
            continue
        shared = pa.array([values[column.name] for values, _ in parts], ARROW_TYPES[column.type])
        names = shared.dictionary_encode()
        columns.append(
            coded(names.indices.take(part), names.dictionary)
            if column.type == "string"
            else shared.take(part)
        )
    return pa.table(columns, declared.names)


def _typed(column: Column, values: Array) -> pa.Array:
    if column.type == "string":
        return pa.array(values, pa.string()).dictionary_encode()
    if column.range and values.dtype.kind == "f":
        # A sum can end a hair outside its range. Anything more is left for the output check to refuse.
        inside = values.clip(*column.range)
        values = np.where(np.abs(values - inside) < _ROUNDING, inside, values)
    return pa.array(values, from_pandas=True).cast(ARROW_TYPES[column.type])
