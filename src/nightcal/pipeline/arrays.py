"""Array tools that the kernels share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Array = NDArray[Any]


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array. Dictionaries are merged."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def numbers(column: pa.Array | pa.ChunkedArray, null: Any = None) -> Array:
    """As NumPy, with `null` for nulls. Null floats are NaN anyway."""
    filled = column if null is None or not column.null_count else column.fill_null(null)
    values: Array = plain(filled).to_numpy(zero_copy_only=False)
    return values


def encode(column: pa.Array | pa.ChunkedArray) -> pa.DictionaryArray:
    """As a dictionary of text. A null is a dictionary entry too, so every row has a code."""
    if pa.types.is_null(column.type):
        column = column.cast(pa.string())
    encoded = plain(pc.dictionary_encode(column, null_encoding="encode"))
    return coded(encoded.indices, encoded.dictionary.cast(pa.string()))


def coded(codes: Array | pa.Array, names: pa.Array) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(pa.array(codes).cast(pa.int32(), safe=False), names, safe=False)


def codes_of(column: pa.DictionaryArray) -> Array:
    """Each row's index in the dictionary; a null row gets the dictionary's length."""
    return numbers(column.indices, len(column.dictionary))


def lookup(column: pa.DictionaryArray, per_name: pa.Array | Array, null: Any) -> Array:
    """Each row's value from a table with one entry per dictionary name."""
    table = per_name if isinstance(per_name, np.ndarray) else numbers(per_name, null)
    values: Array = np.append(table, np.array(null, table.dtype)).take(codes_of(column))
    return values


def renamed(column: pa.DictionaryArray, names: pa.Array) -> pa.DictionaryArray:
    """The column with new names, which may repeat; rows whose name is null become null."""
    unique = pc.dictionary_encode(names)
    if len(unique.dictionary) == len(names):
        return coded(column.indices, names)
    return coded(unique.indices.take(column.indices), unique.dictionary)


def factorize(keys: Array, size: int) -> tuple[Array, Array]:
    """Dense ids for keys in range(size), and the key of each id."""
    if size <= 8 * len(keys) + 4096:
        keys = keys.astype(np.intp, copy=False)
        present = np.zeros(size, bool)
        present[keys] = True
        unique = np.flatnonzero(present)
        if len(unique) == size:
            return keys, unique
        ids = np.empty(size, np.intp)
        ids[unique] = np.arange(len(unique))
        return ids.take(keys), unique
    encoded = pc.dictionary_encode(pa.array(keys))
    return numbers(encoded.indices), numbers(encoded.dictionary)


def examples(ids: Array, size: int) -> Array:
    """A row for each id that occurs."""
    rows = np.empty(size, np.intp)
    rows[ids] = np.arange(len(ids))
    return rows


def combinations(columns: Sequence[tuple[Array, int]]) -> tuple[Array, list[Array]]:
    """Dense ids for the rows of several (codes, size) columns, and each id's code in every column."""
    ids, unique = factorize(*columns[0])
    parts = [unique]
    for codes, size in columns[1:]:
        ids, unique = factorize(ids.astype(np.int64) * size + codes, len(unique) * size)
        parts = [*(part[unique // size] for part in parts), unique % size]
    return ids, parts


def refine(owner: Array, owners: int, code: Array, codes: int) -> tuple[Array, Array]:
    """Split dense owners by a code: new dense ids, and each one's code. Usually `owner` itself comes back."""
    code_of = np.empty(owners, code.dtype)
    code_of[owner] = code
    if np.array_equal(code_of.take(owner), code):
        return owner, code_of
    ids, unique = factorize(owner.astype(np.int64, copy=False) * codes + code, owners * codes)
    return ids, unique % codes


def ranges(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Every index of the given ranges in turn: which range it is in, and the index."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (starts - offsets_of(sizes)[:-1])[owner]


def offsets_of(sizes: Array) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    offsets[1:] = sizes  # Summing while converting is several times slower.
    return np.cumsum(offsets, out=offsets)


def lists(values: Array | pa.Array, sizes: Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(offsets_of(sizes), pa.int32()), pa.array(values))


def unlist(column: pa.Array | pa.ChunkedArray) -> tuple[Array, Array]:
    """A list column's values and sizes. `list_flatten` respects slices, which `.values` does not."""
    return numbers(pc.list_flatten(column)), numbers(pc.list_value_length(column), 0)


def as_bytes(data: Array | pa.Buffer, offsets: Array) -> pa.LargeBinaryArray:
    """The stretches of memory between these byte offsets, without a copy."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def take_lists(column: pa.ListArray, rows: Array) -> pa.ListArray:
    """These lists of doubles, none of them null. Arrow copies strings of bytes whole, but lists by entry."""
    _, ends, taken = (
        as_bytes(numbers(column.values), numbers(column.offsets) * np.int64(8)).take(rows).buffers()
    )
    offsets = np.frombuffer(ends, np.int64, len(rows) + 1) >> 3
    return pa.ListArray.from_arrays(offsets.astype(np.int32), np.frombuffer(taken, float, offsets[-1]))


def only_where(kept: Array, texts: pa.StringArray) -> pa.StringArray:
    """The texts, which have no nulls, spread over the kept rows. The other rows are null."""
    offsets, data = text_buffers(texts)
    valid = pa.py_buffer(np.packbits(kept, bitorder="little"))
    return pa.StringArray.from_buffers(len(kept), pa.py_buffer(offsets.take(offsets_of(kept))), data, valid)


def text_buffers(texts: pa.StringArray) -> tuple[Array, pa.Buffer]:
    """Each text's offset, with one more for the end, and the bytes that they point into."""
    _, offsets, data = texts.buffers()
    return np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset), data


def opens_run(*columns: Array) -> Array:
    """Whether each row differs from the one before."""
    opens = np.zeros(len(columns[0]), bool)
    opens[:1] = True
    for column in columns:
        opens[1:] |= column[1:] != column[:-1]
    return opens


def reduce_by(operation: np.ufunc, ids: Array, size: int, values: Array, start: Any = 0) -> Array:
    result = np.full(size, start, values.dtype)
    operation.at(result, ids, values)
    return result


def union_by(ids: Array, size: int, masks: Array) -> Array:
    """The bitwise OR of each id's masks or booleans."""
    bits = masks.view(np.uint8) if masks.dtype == bool else masks
    # For single bits the maximum is the same, and NumPy has a far quicker loop for it.
    operation = np.maximum if bits.max(initial=0) <= 1 else np.bitwise_or
    return reduce_by(operation, ids, size, bits).view(masks.dtype)


def text_ranks(names: pa.Array) -> Array:
    """Each name's place in code-point order."""
    return numbers(pc.rank(names, tiebreaker="dense")).astype(np.int64)


def text_hashes(names: pa.Array) -> Array:
    """64-bit hashes that are the same in every process."""
    hashes: Array = pd.util.hash_array(numbers(names), categorize=False)
    return hashes
