"""Tables as users have them give the figures of the tidy table."""

import json
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.support.compare import assert_same_figures, differences
from tests.support.lake import START, Lake, decision, outcome, to_arrow

N = 40
SETTINGS = {"min_decisions": 5, "slices": ["language"]}
MEASURED = ["metrics", "reliability_bins", "proposals", "daily_metrics", "risk_coverage", "judge_rates"]


def call(i):
    p, shared = 0.5 + i / 128, {"language": ["en", "fr", None][i % 3]}
    return [
        decision(i, {"b": 1 - p, "a": p}, question_id="intent", answer="a", **shared),
        decision(
            i, {"0": p / 2, "1": p / 2, "2": 1 - p}, question_id="tone", question_type="score", **shared
        ),
        decision(i, noul=1 - p, question_id="urgent", **shared),
    ]


def labels(i):
    said = {"intent": "ab"[i % 5 == 0], "tone": str(i % 3), "urgent": str(i % 4 == 0)}
    return [outcome(i, label, question_id=question) for question, label in said.items()]


DECISIONS = [row for i in range(N) for row in call(i)]
OUTCOMES = [row for i in range(N - 5) for row in labels(i)]


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    lake = Lake(tmp_path_factory.mktemp("tidy"), **SETTINGS).write(decisions=DECISIONS, outcomes=OUTCOMES)
    lake.run()
    assert lake.whole()["n"] == len(OUTCOMES)
    return {table: rows for table, rows in lake.figures().items() if table in MEASURED}


@pytest.fixture
def same_as_tidy(tidy, tmp_path, session):
    def check(decisions, outcomes=OUTCOMES, /, **inputs):
        lake = Lake(tmp_path, session, **SETTINGS).write(decisions=decisions, outcomes=outcomes)
        lake.run(inputs=inputs)
        figures = lake.figures()
        assert_same_figures({table: figures[table] for table in MEASURED}, tidy)
        return lake.row("runs")

    return check


def test_everything_delivered_twice(same_as_tidy):
    def twice(rows):
        return [row | {"ingested_at": START.replace(day=day)} for day in (27, 28) for row in rows]

    assert same_as_tidy(twice(DECISIONS), twice(OUTCOMES))["n_duplicates"] == len(DECISIONS)


def test_other_column_names_expressions_and_a_filter(same_as_tidy):
    rows = [row | {"env": "prod"} for row in DECISIONS] + [
        row | {"env": "dev", "noul": 1.0} for row in DECISIONS
    ]
    table = to_arrow("decisions", rows)
    nested = pa.StructArray.from_arrays([table["schema_id"].combine_chunks()], ["name"])
    table = table.drop_columns("schema_id").append_column("gateway", nested)
    table = table.rename_columns({"decided_at": "created at", "noul": "confidence", "confidence": "noul"})
    outcomes = [row | {"reviewed": True} for row in OUTCOMES] + [row | {"label": "x"} for row in OUTCOMES]
    columns = {"decided_at": "`created at`", "schema_id": "lower(gateway.name)", "noul": "confidence"}
    same_as_tidy(
        table,
        to_arrow("outcomes", outcomes).rename_columns({"label": "truth"}),
        decisions={"columns": columns | {"confidence": "noul"}, "where": "env = 'prod' OR env = 'canary'"},
        outcomes={"columns": {"label": "truth"}, "where": "reviewed"},
    )


def test_one_row_per_call_with_its_answers_as_json(same_as_tidy):
    def response(intent, tone, urgent):
        answers = {
            "intent": {
                "type": "choice",
                "choice": "a",
                "confidence": 0.1,
                "probabilities": intent["probabilities"],
            },
            "tone": {"type": "score", "score": 0.9, "probabilities": tone["probabilities"]},
            "urgent": {"type": "noul", "noul": urgent["noul"]},
            "where": {"type": "box", "box": [1, 2, 3, 4]},
        }
        kept = ("decision_id", "schema_id", "schema_version", "decided_at", "language")
        return {column: intent[column] for column in kept} | {"answers": json.dumps(answers)}

    calls = [response(*call(i)) for i in range(N)]
    run = same_as_tidy(
        pa.Table.from_pylist([*calls, calls[0], calls[1] | {"decision_id": "x", "answers": "{"}])
    )
    assert not differences(run, {"n_answers": 3 * N, "n_duplicates": 4, "n_set_aside": N + 1})


def test_a_probability_array_beside_an_options_array(same_as_tidy):
    def arrays(row):
        given = row["probabilities"]
        return row | {"options": given and list(given), "probabilities": given and list(given.values())}

    broken = [
        decision(N, [0.5, 0.5], options=["a", "b", "c"]),
        decision(N + 1, [0.5, 0.5], options=["a", "a"]),
        decision(N + 2, [0.5, 0.5], options=["a", None]),
        decision(N + 3, [0.5, 0.5], options=None),
    ]
    table = to_arrow("decisions", [*map(arrays, DECISIONS), *broken], probabilities=pa.list_(pa.float32()))
    assert same_as_tidy(table)["n_set_aside"] == len(broken)


def test_probabilities_as_json_text_and_numbers_in_other_types(same_as_tidy):
    def respelled(row):
        return row | {
            "probabilities": row["probabilities"] and json.dumps(row["probabilities"]),
            "noul": row.get("noul") and Decimal(row["noul"]),
        }

    types = {"probabilities": pa.string(), "noul": pa.decimal128(10, 8), "schema_version": pa.int64()}
    same_as_tidy(to_arrow("decisions", list(map(respelled, DECISIONS)), **types))


def test_only_the_required_columns_with_numbers_for_ids_and_booleans_for_labels(tmp_path, session):
    shared = {"schema_id": "s", "decided_at": START, "question_type": "noul"}
    lake = Lake(tmp_path, session, min_decisions=1).write(
        decisions=pa.Table.from_pylist([shared | {"decision_id": i, "noul": 0.8} for i in range(4)]),
        outcomes=pa.table({"decision_id": ["0", "1", "2"], "label": [True, True, False]}),
    )
    lake.run()
    row = lake.row("metrics", question_type="noul", slice_key="question_id")
    expected = {
        "slice_value": "answer",
        "schema_version": 1,
        "n_answers": 4,
        "accuracy": 2 / 3,
        "abstain_rate": None,
    }
    assert not differences(row, expected)


def assert_unreadable_text_is_set_aside(lake):
    decisions = [decision(i, noul=text) for i, text in enumerate(["0.75", "abc", " 0.75 ", "", "NaN"])]
    decisions += [decision(5, {"a": "0.75", "b": "0.25"}), decision(6, {"a": "1", "b": "abc"})]
    text = {"noul": pa.string(), "probabilities": pa.map_(pa.string(), pa.string())}
    lake.write(
        decisions=to_arrow("decisions", decisions, **text), outcomes=[outcome(0, "yes"), outcome(5, "a")]
    )
    lake.run(min_decisions=1)
    assert not differences(lake.row("runs"), {"n_answers": 3, "n_set_aside": 4})
    assert lake.whole()["mean_confidence"] == 0.75
    assert sorted(row["decision_id"][-1] for row in lake.rows("quarantine")) == ["1", "3", "4", "6"]


def test_unreadable_text_is_set_aside(lake):
    assert_unreadable_text_is_set_aside(lake)


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_unreadable_text_is_set_aside_whatever_sparks_ansi_mode(tmp_path, spark, ansi):
    session = spark.newSession()
    session.conf.set("spark.sql.ansi.enabled", ansi)
    assert_unreadable_text_is_set_aside(Lake(tmp_path, session))
