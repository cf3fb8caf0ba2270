"""Facts: one row per measured answer and label, with all that later stages need and nothing else."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from nightcal.pipeline import shards
from nightcal.pipeline.arrays import (
    Array,
    coded,
    codes_of,
    factorize,
    numbers,
    opens_run,
    reduce_by,
    refine,
    renamed,
)
from nightcal.pipeline.join.labels import OUT_OF_SCHEMA
from nightcal.pipeline.join.scoring import Scored
from nightcal.pipeline.timeline import MAX_NIGHTS, spread
from nightcal.pipeline.versions import SCORE
from nightcal.warehouse.exchange import Piece

FACTS = "facts"
UNLABELLED, RIGHT, WRONG, OUTSIDE = range(4)
STATES = 4


@dataclass(frozen=True)
class Labels:
    """Pairs of an answer row and its label."""

    row: Array
    nights: Array
    position: Array
    text: pa.DictionaryArray


def send_facts(
    answers: Mapping[str, pa.Array],
    scored: Scored,
    version: Array,
    decision: Array,
    measured: Array,
    labels: Labels,
    score_temperatures: Array,
    ranges: shards.Ranges,
) -> Iterator[Piece]:
    """A decision's facts go to one shard, next to each other."""
    unlabelled = measured & ~reduce_by(np.bitwise_or, labels.row, len(measured), labels.nights)
    bare = np.flatnonzero(unlabelled)
    row = np.concatenate([labels.row, bare])
    if not len(row):
        return
    fact, nights, owner, position = _placed(
        decision[row],
        version[row],
        numbers(answers["unit" if "unit" in answers else "at"])[row],
        measured[row],
        np.concatenate([labels.nights, unlabelled[bare]]),
    )
    shard = ranges.shard(version[row[fact]], position)
    # Shards rise with the version, so their sum orders by both.
    order = np.argsort((shard + version[row[fact]]) << 32 | owner)
    fact, owner = fact[order], owner[order]
    row, label = row[fact], np.minimum(fact, len(labels.row))
    opens = opens_run(owner)
    # Only decisions with an outcome are ever ordered by id.
    ordered = opens & reduce_by(np.logical_or, owner, len(owner), label < len(labels.row))[owner]
    columns = {
        "version": version[row].astype(np.int32),
        "opens": opens.view(np.int8),
        "position": position[order],
        "decision_id": answers["decision_id"].take(pa.array(row, mask=~ordered)),
        "nights": nights[order],
        "second_larger": (scored.values[scored.starts[row] + 1] > scored.values[scored.starts[row]]).view(
            np.int8
        ),
        "rest": scored.log_ratios().take(row),
        **{
            name: column.take(label)
            for name, column in _verdicts(scored, labels, score_temperatures[version[labels.row]])
        },
        **{
            name: answers[name].take(row)
            for name in answers
            if name in ("kind", "day", "abstained") or name.startswith("key_")
        },
    }
    if "answer" in answers:
        columns["mismatch"] = scored.answer_mismatches(row)
    yield from shards.cut(FACTS, pa.table(columns), shard)


def _placed(
    decision: Array, version: Array, position: Array, measured: Array, nights: Array
) -> tuple[Array, Array, Array, Array]:
    """Give the facts of a decision in a version one owner, and the least position among them.

    Where that depends on the night, the facts are repeated for each. Returns each result's fact,
    nights, owner and position.
    """
    fact = np.arange(len(decision))
    owner, unique = factorize(decision, int(decision.max()) + 1)
    owner, _ = refine(owner, len(unique), version, int(version.max()) + 1)

    def least(values: Array) -> Array:
        return np.asarray(reduce_by(np.minimum, owner, len(owner), values, np.iinfo(values.dtype).max)[owner])

    def varies(values: Array) -> Array:
        return np.asarray(reduce_by(np.logical_or, owner, len(owner), values != least(values))[owner])

    if measured.min() != measured.max() and (unsteady := varies(position) & varies(measured)).any():
        night, index = np.nonzero(spread(nights[unsteady], MAX_NIGHTS))
        steady = np.flatnonzero(~unsteady)
        fact = np.concatenate([steady, np.flatnonzero(unsteady)[index]])
        nights = np.concatenate([nights[steady], (1 << night).astype(np.uint32)])
        copy = np.concatenate([np.zeros(len(steady), np.intp), night])
        owner, _ = factorize(owner[fact].astype(np.int64) * MAX_NIGHTS + copy, len(owner) * MAX_NIGHTS)
    return fact, nights, owner, least(position[fact])


def _verdicts(
    scored: Scored, labels: Labels, score_temperature: Array
) -> Iterator[tuple[str, pa.Array | Array]]:
    """What each label says of its answer, and in a last entry what having none says."""
    row, position, outside = labels.row, labels.position, labels.position == OUT_OF_SCHEMA
    state = np.select([outside, position == scored.picks(row)], [OUTSIDE, RIGHT], WRONG)
    yield "state", np.append(state, UNLABELLED).astype(np.int8)
    with np.errstate(divide="ignore"):
        yield "truth", np.append(np.log(scored.ratio_at(row, position)), 0)
    levels = np.flatnonzero((scored.kind[row] == SCORE) & ~outside)
    errors = np.full(len(row) + 1, np.nan)
    errors[levels] = scored.level_errors(row[levels], position[levels], score_temperature[levels])
    yield "level_error", errors
    options = scored.options
    names = pa.concat_arrays([options.names, labels.text.dictionary, pa.array([""])])
    code = np.where(
        outside, len(options.names) + codes_of(labels.text), options.name_at(row, np.maximum(position, 0))
    )
    yield "label", renamed(coded(np.append(code, len(names) - 1), names), names)
