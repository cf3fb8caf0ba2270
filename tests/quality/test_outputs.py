import math
from datetime import date

import numpy as np
import pyarrow as pa
import pytest

from nightcal import NightcalError, tables
from nightcal.quality import outputs

FILLERS = {"string": "x", "int": 1, "bigint": 0, "double": 0.5, "boolean": True, "date": date(2026, 3, 1)}


def table(name, *rows):
    declared = tables.outputs()[name]
    filler = {column.name: FILLERS.get(column.type) for column in declared.columns}
    return pa.Table.from_pylist([filler | row for row in rows], declared.arrow)


def encoded(rows):
    """Each row a chunk with a dictionary of its own, as pieces from several tasks are."""
    pieces = [rows.slice(i, 1) for i in range(rows.num_rows)] or [rows]
    return pa.concat_tables(
        pa.table({n: c.dictionary_encode() if c.type == pa.string() else c for n, c in columns})
        for columns in (zip(piece.column_names, piece.columns, strict=True) for piece in pieces)
    )


@pytest.fixture(params=[lambda rows: rows, encoded], ids=["plain", "encoded"])
def check(request):
    return lambda **given: outputs.check(
        {name: request.param(table(name, *rows)) for name, rows in given.items()}
    )


METRICS = [{"slice_value": "a", "n": 3, "n_answers": 5}, {"slice_value": "b", "n": 0, "n_answers": 1}]
BINS = [
    {"slice_value": "b", "bin": 0, "n": 0, "n_answers": 1},
    {"slice_value": "a", "bin": 0, "n": 1, "n_answers": 1},
    {"slice_value": "a", "bin": 1, "n": 2, "n_answers": 4},
]
UNPROPOSED = {"status": "keep", "proposed_temperature": None, "proposed_ece": None}


def test_sound_rows_pass_and_one_change_fails_them(check):
    sound = {
        "metrics": [METRICS[0] | {"accuracy": 1 + 1e-15, "brier_skill": -40.0}, METRICS[1] | {"ece": None}],
        "reliability_bins": BINS,
        "proposals": [{"status": "proposed"}, UNPROPOSED | {"schema_id": "y"}],
        "runs": [{"n_rows": 6, "n_answers": 3, "n_duplicates": 2, "n_set_aside": 1}],
        "framing": [],
    }
    check(**sound)
    check(metrics=[], reliability_bins=[])
    with pytest.raises(NightcalError, match=r"`runs`.*do not add up.*not published"):
        check(**sound | {"runs": [{"n_rows": 7, "n_answers": 3, "n_duplicates": 2, "n_set_aside": 1}]})


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"metrics": [*METRICS, METRICS[0]]}, "is repeated, in 1 of 3"),
        ({"thresholds": [{"target_error": 0.1}, {"target_error": 0.1}]}, "is repeated"),
        ({"metrics": [{"slice_value": None}]}, "slice_value holds a null"),
        ({"metrics": [METRICS[0], METRICS[1] | {"ece": math.nan}]}, "ece holds NaN"),
        ({"metrics": [{"log_loss": math.inf}]}, "log_loss holds an infinity"),
        ({"metrics": [{"brier_skill": -math.inf}]}, "brier_skill holds an infinity"),
        ({"metrics": [{"accuracy": 1.0001}]}, "accuracy holds 1.0001, outside 0 to 1"),
        ({"metrics": [{"n": -1}]}, "n holds -1"),
        ({"proposals": [UNPROPOSED | {"proposed_ece": 0.1}]}, "proposed_ece must be set"),
        ({"proposals": [UNPROPOSED | {"status": "proposed"}]}, "proposed_temperature must be set"),
        ({"metrics": METRICS, "reliability_bins": BINS[:2]}, "n does not add up"),
        ({"metrics": METRICS, "reliability_bins": [BINS[0] | {"n_answers": 2}, *BINS[1:]]}, "n_answers does"),
        ({"metrics": METRICS, "reliability_bins": BINS[1:]}, "has no bins"),
        ({"metrics": METRICS, "reliability_bins": []}, "has no bins"),
        ({"metrics": METRICS[:1], "reliability_bins": BINS}, "belong to no row"),
    ],
)
def test_each_fault_is_named(check, given, fault):
    with pytest.raises(NightcalError, match=fault):
        check(**given)


def test_equal_values_under_different_dictionary_codes_are_one_key():
    rows = table("metrics", {}, {})
    twice = pa.DictionaryArray.from_arrays([0, 1], ["a", "a"])
    with pytest.raises(NightcalError, match="is repeated"):
        outputs.check({"metrics": rows.set_column(rows.column_names.index("schema_id"), "schema_id", twice)})


def test_keys_too_varied_for_one_integer_stay_apart():
    # Wrapping around 64 bits would forget the first column, which alone tells the two halves apart.
    numbers = np.tile(np.arange(2**16), 2)
    texts = pa.array(numbers).cast(pa.string())
    rows = pa.table(
        {"schema_id": np.repeat(["a", "b"], 2**16), "schema_version": numbers}
        | dict.fromkeys(["question_type", "slice_key", "slice_value"], texts)
    )
    outputs.check({"metrics": rows})
    with pytest.raises(NightcalError, match="is repeated, in 1 of"):
        outputs.check({"metrics": pa.concat_tables([rows, rows.slice(7, 1)])})
