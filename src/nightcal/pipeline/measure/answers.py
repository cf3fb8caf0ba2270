"""Facts as the columns that get summed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightcal.pipeline.arrays import Array, numbers, text_hashes
from nightcal.pipeline.join.facts import RIGHT
from nightcal.pipeline.versions import CONFIDENCE, NOUL
from nightcal.stats.tempering import Tempered


class Names:
    """What a shard's codes for questions and labels stand for."""

    def __init__(self, questions: pa.Array, labels: pa.Array) -> None:
        self.questions = questions
        self.question_hashes, self.label_hashes = text_hashes(questions), text_hashes(labels)

    def among(self, questions: list[str]) -> Array:
        return numbers(pc.is_in(self.questions, pa.array(questions)))


@dataclass(frozen=True)
class Answers:
    """Columns over answers. `confidence` and `bin` are at the current temperature."""

    kind: Array
    type: Array
    """The kind's position among the version's kinds."""
    slots: Array
    """(keys, answers)"""
    question: Array
    decision: Array
    unit: Array
    day: Array
    nights: Array
    state: Array
    second_larger: Array
    """For two outcomes: P(true), or the logged score, is under a half."""
    confidence: Array
    bin: Array

    def take(self, rows: Array) -> Self:
        return replace(self, **{name: column.take(rows, axis=-1) for name, column in vars(self).items()})

    @property
    def right(self) -> Array:
        right: Array = self.state == RIGHT
        return right

    def p_true(self, rows: Array) -> Array:
        return np.where(self.second_larger[rows], 1 - self.confidence[rows], self.confidence[rows])


@dataclass(frozen=True)
class Traffic(Answers):
    abstained: Array
    """As logged: 1, 0, or -1 where not. Likewise `mismatch`, of the logged answer."""
    mismatch: Array


@dataclass(frozen=True)
class Labelled(Answers):
    truth: Array
    """ln(p(label) / p_max) as logged."""
    brier: Array
    log_loss: Array
    """0 where p(label) is 0."""
    level_error: Array
    label: Array


def confidence_of(rest: Array, kind: Array, second_larger: Array) -> Array:
    """The largest probability, except that type `confidence` keeps its score under a half."""
    top: Array = 1 / (1 + rest)
    under = np.flatnonzero((kind == CONFIDENCE) & (second_larger == 1))
    top[under] *= rest[under]
    return top


def losses_of(tempered: Tempered, truth: Array, kind: Array) -> tuple[Array, Array]:
    """Brier score and log loss, from the label's tempered log ratio."""
    brier = tempered.brier(truth) * np.where((kind == NOUL) | (kind == CONFIDENCE), 0.5, 1)
    return brier, np.where(np.isfinite(truth), tempered.log_loss(truth), 0)


def grid_sums(index: list[tuple[Array, int]], values: Array | None = None) -> Array:
    """Sums of values, or counts without, in an array with one axis per (codes, size)."""
    flat = index[0][0].astype(np.intp)
    for codes, size in index[1:]:
        flat *= size
        flat += codes
    shape = [size for _, size in index]
    return np.bincount(flat, values, np.prod(shape)).reshape(shape)
