"""Each answer's option names as one text, so that later work is done once per distinct list."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcal.pipeline.arrays import (
    as_bytes,
    coded,
    codes_of,
    combinations,
    examples,
    numbers,
    offsets_of,
    renamed,
    text_buffers,
)
from nightcal.pipeline.join.labels import OPTION_SEPARATOR


def joined(listed: pa.ListArray) -> pa.DictionaryArray:
    """Lists are equal when their bytes and the lengths of their names are. Only distinct ones are joined."""
    names = listed.flatten().cast(pa.string())
    bounds = offsets_of(numbers(pc.list_value_length(listed), 0))
    ends, text = text_buffers(names)
    lengths = numbers(pc.binary_length(names), -1) if names.null_count else np.diff(ends)
    parts = as_bytes(text, ends.take(bounds)), as_bytes(lengths, 4 * bounds)
    encoded = [pc.dictionary_encode(part) for part in parts]
    ids, (distinct, _) = combinations([(codes_of(part), len(part.dictionary)) for part in encoded])
    texts = pc.binary_join(listed.take(examples(ids, len(distinct))), OPTION_SEPARATOR).fill_null("")
    return renamed(coded(ids, texts), texts)
