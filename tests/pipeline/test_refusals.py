"""Inputs that cannot be measured stop the run with one message, before anything is written."""

import shutil

import pyarrow as pa
import pytest

from nightcal import UsageError
from tests.support.lake import Lake, decision, outcome, to_arrow, version

TIDY = {
    "decisions": [decision(0, {"a": 0.9, "b": 0.1}, language="en", tags=["x"])],
    "outcomes": [outcome(0, "a")],
    "schema_versions": [version(choice=1.0)],
}


def without(name, *columns):
    return {name: to_arrow(name, TIDY[name]).drop_columns(list(columns))}


def retyped(name, column, value):
    return {name: without(name, column)[name].append_column(column, pa.array([value]))}


def source(name, **settings):
    return {"inputs": {name: settings}}


# The tables that differ from TIDY, the config's settings, and what the message must name.
CASES = {
    "no time column": (without("decisions", "decided_at"), {}, ["decisions", "decided_at", "columns"]),
    "no label column": (without("outcomes", "label"), {}, ["outcomes", "label", "columns"]),
    "no version column": (without("schema_versions", "version"), {}, ["schema_versions", "version"]),
    "no scores": (without("decisions", "probabilities", "noul", "confidence"), {}, ["probabilities"]),
    "a number for a time": (retyped("decisions", "decided_at", 1_772_150_400), {}, ["decided_at", "bigint"]),
    "a number for probabilities": (
        retyped("decisions", "probabilities", 0.9),
        {},
        ["probabilities", "double"],
    ),
    "an array without options": (retyped("decisions", "probabilities", [0.9, 0.1]), {}, ["options"]),
    "a list for a label": (retyped("outcomes", "label", ["a"]), {}, ["label", "array"]),
    "a list for a score": (retyped("decisions", "noul", [0.5]), {}, ["noul", "array"]),
    "one temperature": (retyped("schema_versions", "temperature_by_type", 1.5), {}, ["temperature_by_type"]),
    "a misspelt slice": ({}, {"slices": ["langauge"]}, ["langauge", "language"]),
    "a broken slice": ({}, {"slices": [{"name": "long", "expr": "n_tokens > 5"}]}, ["n_tokens"]),
    "a missing split_by": ({}, {"split_by": "conversation"}, ["split_by", "conversation"]),
    "a missing protocol column": ({}, {"protocol_columns": ["backend"]}, ["backend"]),
    "a broken where": ({}, source("decisions", where="env = = 1"), ["decisions", "where"]),
    "a where on no column": ({}, source("outcomes", where="env = 'prod'"), ["outcomes", "env"]),
    "a mapping to no column": ({}, source("decisions", columns={"noul": "p_true"}), ["noul", "p_true"]),
    "an unknown limit": ({}, {"quality": {"limits": {"answers_set_asid": 0.1}}}, ["answers_set_aside"]),
    "too many options": (
        {"decisions": [decision(0, {str(n): 1 / 1001 for n in range(1001)})]},
        {},
        ["1,000", "options"],
    ),
}


def assert_refused(lake, named, **settings):
    with pytest.raises(UsageError) as caught:
        lake.run(**settings)
    message = str(caught.value)
    assert all(word in message for word in named), message
    assert len(message) < 600 and "\n" not in message and "org.apache" not in message, message
    assert not lake.output.exists()


@pytest.mark.parametrize("case", CASES)
def test_bad_inputs(tmp_path, session, case):
    tables, settings, named = CASES[case]
    assert_refused(Lake(tmp_path, session).write(**TIDY | tables), named, **settings)


@pytest.mark.parametrize("left", ["nothing", "an empty folder", "Parquet files"])
def test_a_missing_table(tmp_path, session, left):
    lake = Lake(tmp_path, session).write(**TIDY)
    shutil.rmtree(tmp_path / "outcomes" / ("_delta_log" if left == "Parquet files" else ""))
    if left == "an empty folder":
        (tmp_path / "outcomes").mkdir()
    assert_refused(lake, [str(tmp_path / "outcomes")])
    assert (tmp_path / "outcomes").exists() == (left != "nothing")


def test_outcomes_without_the_decisions_question_ids_block_the_night(lake):
    result = lake.write(**TIDY | without("outcomes", "question_id")).run()
    assert result.blocked and any("question_id" in check.message for check in result.failed_checks)
