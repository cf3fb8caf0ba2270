"""How often each label occurs, for the base rates that `brier_skill` is measured against."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nightcal.pipeline.arrays import Array, combinations, factorize, opens_run
from nightcal.pipeline.join.facts import OUTSIDE
from nightcal.pipeline.measure.answers import Labelled, Names
from nightcal.pipeline.measure.cuts import Cuts
from nightcal.stats.arrays import ratio

_ROW_BITS = 15  # Enough for every type and slot.


@dataclass(frozen=True)
class LabelCounts:
    """Sparse, and keyed by hashes: labels can be as many as answers."""

    question: Array
    """A hash of the question, above the number of the row of `metrics`."""
    label: Array
    """A hash of the label; 0 out of schema."""
    count: Array

    @classmethod
    def of(cls, labelled: Labelled, cuts: Cuts, names: Names) -> Self:
        outside = len(names.label_hashes)
        label = np.where(labelled.state == OUTSIDE, outside, labelled.label)
        ids, (question, label) = combinations(
            [(labelled.question, len(names.questions)), (label, outside + 1)]
        )
        parts = []
        for cell, rows in cuts.rows():
            pairs, unique = factorize(cell * np.int64(len(label)) + ids, len(rows) * len(label))
            cell, index = np.divmod(unique, max(len(label), 1))
            parts.append((rows[cell], index, np.bincount(pairs)))
        row, index, count = map(np.concatenate, zip(*parts, strict=True))
        label_hashes = (names.label_hashes.take(label, mode="clip") | 1) * (label < outside)
        questions = names.question_hashes[question[index]] << _ROW_BITS | row.astype(np.uint64)
        return cls(questions, label_hashes[index], count)

    def merged(self, other: Self, sign: int) -> Self:
        question, label = np.append(self.question, other.question), np.append(self.label, other.label)
        order = np.lexsort((label, question))
        opens = opens_run(question[order], label[order])
        count = np.bincount(np.cumsum(opens) - 1, np.append(self.count, sign * other.count)[order])
        kept = order[opens][count != 0]
        return type(self)(question[kept], label[kept], count[count != 0])

    def base_rate_hits(self, rows: int) -> Array:
        """By row: Σ over answers of their label's share among their question's labels."""
        questions, index = np.unique(self.question, return_inverse=True)
        squares = np.bincount(index, self.count.astype(float) ** 2 * (self.label != 0))
        row = (questions & (2**_ROW_BITS - 1)).astype(np.intp)
        return np.bincount(row, ratio(squares, np.bincount(index, self.count), 0), rows)
