"""Whether answer rows that tie for latest agree."""

from collections.abc import Mapping
from itertools import count, takewhile

import numpy as np
import pandas as pd
import pyarrow as pa

from nightcal.pipeline.arrays import Array, codes_of, numbers, ranges, reduce_by, text_hashes
from nightcal.pipeline.join.scoring import Scored

_COMPARED = ("version", "kind", "answer", "abstained", "confidence", "unit")


def content(answers: Mapping[str, pa.Array], scored: Scored, slice_keys: int, rows: Array) -> Array:
    """A 64-bit digest of the contract's and the slices' columns. The order of options is left out."""
    options, sizes = scored.options, scored.sizes[rows]
    owner, entry = ranges(scored.starts[rows], sizes * (options.sizes[options.of_row[rows]] == sizes))
    names = options.name_at(rows[owner], entry - scored.starts[rows[owner]])
    digest = reduce_by(np.add, owner, len(rows), _mixed(_mixed(_bits(names)) ^ _bits(scored.values[entry])))
    for name in (*_COMPARED, *(f"key_{number}" for number in range(slice_keys))):
        if name in answers:
            column = answers[name].take(rows)
            values = codes_of(column) if pa.types.is_dictionary(column.type) else numbers(column)
            digest = _mixed(digest ^ _bits(values))
    return digest


def protocol(answers: Mapping[str, pa.Array], slice_keys: int, rows: Array) -> Array:
    """Rows that agree may differ in a protocol column: this chooses among them by value, not by order."""
    digest = np.zeros(len(rows), np.uint64)
    for name in takewhile(answers.__contains__, (f"key_{number}" for number in count(slice_keys))):
        digest = _mixed(digest ^ text_hashes(answers[name].dictionary)[codes_of(answers[name])[rows]])
    return digest


def _bits(values: Array) -> Array:
    """Equal numbers get equal bits: every NaN is one value, and so are 0 and -0."""
    if values.dtype.kind == "f":
        return np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    return values.astype(np.uint64)


def _mixed(bits: Array) -> Array:
    mixed: Array = pd.util.hash_array(bits + np.uint64(1))
    return mixed
