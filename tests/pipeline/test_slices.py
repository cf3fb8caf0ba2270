"""No two slice values share a row, and each reads the same on both engines."""

from datetime import date

import pytest

from tests.support.lake import START, Lake, decision, outcome

AWKWARD = [
    None,
    "(null)",
    "\\(null)",
    "(other)",
    "all",
    "",
    " ",
    "a",
    "/",
    "a /",
    "/ a",
    "a / a",
    "\\",
    "\\/",
]
PAIRS = [(left, right) for left in AWKWARD for right in ("a", "/ a", "a / a", None)]
TYPED = {"flag": True, "count": 12_345_678_901, "day": date(2026, 1, 2), "share": 0.5, "it's `odd`": "x"}


@pytest.fixture(scope="module")
def published(tmp_path_factory, session):
    decisions = [decision(i, noul=0.9, left=left, right=right) for i, (left, right) in enumerate(PAIRS)]
    customers = [n for n in range(150) for _ in range(2 if n >= 140 else 1)]
    decisions += [decision(i, noul=0.9, schema_id="many", left=f"{n:03}") for i, n in enumerate(customers)]
    decisions.append(decision(0, noul=0.9, schema_id="typed", large=1e7, at=START, **TYPED))
    lake = Lake(
        tmp_path_factory.mktemp("slices"), session, slices=["left", ["left", "right"], "large", "at", *TYPED]
    )
    lake.write(decisions=decisions, outcomes=[outcome(0, "true")])
    lake.run()
    return lake


def counts(lake, schema_id, key):
    rows = lake.rows("metrics", schema_id=schema_id, question_type="all", slice_key=key)
    return {row["slice_value"]: row["n_answers"] for row in rows}


def test_a_null_is_one_row_apart_from_the_whole_and_from_text_that_looks_like_it(published):
    values = counts(published, "s", "left")
    assert list(values.values()) == [4] * len(AWKWARD)
    assert {"(null)", "\\(null)", "\\(other)", "all", ""} <= values.keys()
    assert counts(published, "s", "all") == {"all": len(PAIRS)}


def test_crossed_values_stay_apart_when_they_hold_the_separator(published):
    values = counts(published, "s", "left / right")
    assert list(values.values()) == [1] * len(PAIRS)
    assert {"a / a", "a / (null)", "a \\/ a / a", "a / a \\/ a"} <= values.keys()


def test_values_past_the_hundred_commonest_are_pooled(published):
    kept = {f"{n:03}": 1 for n in range(90)} | {f"{n:03}": 2 for n in range(140, 150)}
    assert counts(published, "many", "left") == kept | {"(other)": 50}


def test_values_of_other_types_have_one_spelling(published):
    spelled = [value for key in TYPED for value in counts(published, "typed", key)]
    assert spelled == ["true", "12345678901", "2026-01-02", "0.5", "x"]
    assert counts(published, "typed", "large") == {"10000000": 1}
    assert counts(published, "typed", "at") == {"2026-02-27 00:00:00.000000Z": 1}


def test_a_night_run_twice_keeps_one_null_row(lake):
    decisions = [decision(0, noul=0.9, language=None), decision(1, noul=0.9, language="en")]
    lake.write(decisions=decisions, outcomes=[outcome(0, "true")])
    for _ in range(2):
        lake.run(slices=["language"])
    rows = lake.rows("metrics", question_type="noul", slice_key="language")
    assert [(row["slice_value"], row["n_answers"]) for row in rows] == [("(null)", 1), ("en", 1)]
