"""The compact forms that rows take between stages never make two different things one."""

import numpy as np
import pyarrow as pa
import pytest

from nightcal.pipeline import shards, sources
from nightcal.pipeline.arrays import encode
from nightcal.pipeline.join import option_names
from tests.support.lake import Lake, decision, outcome, to_arrow

LIKELY_A = {"a": 0.8, "b": 0.2}


def test_option_lists_with_the_same_bytes_stay_apart():
    listed = [["x"], ["ab", "c"], ["a", "bc"], ["ab", "c"], ["abc", ""], ["abc", None], [], None]
    joined = option_names.joined(pa.array(listed)[1:])
    assert joined.to_pylist() == ["ab\0c", "a\0bc", "ab\0c", "abc\0", "", "", ""]
    assert len(joined.dictionary) == 4


@pytest.mark.parametrize("sizes", [(60, 60), (100, 100), (3, 500)])
def test_pieces_keep_their_names_however_many_they_have_together(sizes):
    names = [[f"{piece}-{number}" for number in range(size)] for piece, size in enumerate(sizes)]
    pieces = [shards.narrowed({"name": encode(pa.array(own))}) for own in names]
    gathered = shards.gather(pieces)["name"]
    assert (gathered.type, gathered.to_pylist()) == (shards.TEXT, names[0] + names[1])


def test_ids_that_share_a_hash_are_different_decisions(lake, monkeypatch):
    monkeypatch.setattr(sources, "_KEY_COLUMNS", ("decision_id", "CAST(7 AS BIGINT) AS hash"))
    answers = [decision(i, LIKELY_A, question_id=question) for i in range(4) for question in "qr"]
    lake.write(decisions=answers, outcomes=[outcome(0, "a"), outcome(1, "b"), outcome(3, "a")])
    lake.run(min_decisions=1)
    whole = lake.whole()
    assert (whole["n_decisions"], whole["n_answers"], whole["n"]) == (4, 8, 3)
    assert whole["accuracy"] == pytest.approx(2 / 3)


def test_a_sign_bit_decides_nothing_about_zero_or_nan(lake):
    spreads = [{"a": -0.0, "b": 1.0}, {"a": np.copysign(np.nan, -1), "b": 1.0}, {"a": np.nan, "b": 1.0}]
    lake.write(
        decisions=[decision(i, spread) for i, spread in enumerate(spreads)], outcomes=[outcome(0, "b")]
    )
    lake.run(min_decisions=1)
    assert (lake.whole()["n_answers"], lake.whole()["accuracy"]) == (1, 1)
    assert [row["reason"] for row in lake.rows("quarantine")] == ["bad_probability"] * 2


def test_answers_that_are_all_certain_have_nothing_left_to_carry(lake):
    lake.write(decisions=[decision(i, {"a": 1.0, "b": 0.0}) for i in range(2)], outcomes=[outcome(0, "a")])
    lake.run(min_decisions=1)
    assert (lake.whole()["n_answers"], lake.whole()["brier"]) == (2, 0)


def test_probabilities_that_sql_made_null_are_not_measured(tmp_path, session):
    answers = [decision(i, [0.8, 0.2], options=["a", "b"], kept=i % 2 == 0) for i in range(4)]
    lake = Lake(tmp_path, session, min_decisions=1)
    lake.write(decisions=to_arrow("decisions", answers, probabilities=pa.list_(pa.float64())), outcomes=[])
    lake.run(inputs={"decisions": {"columns": {"probabilities": "CASE WHEN kept THEN probabilities END"}}})
    assert lake.whole()["n_answers"] == 2
    assert [row["reason"] for row in lake.rows("quarantine")] == ["too_few_options"] * 2
