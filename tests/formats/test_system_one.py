import json

import pyarrow as pa

from nightcal.formats.system_one import ANSWERS, answers, probabilities

ASKED = {
    "team": {"type": "choice", "choice": "a", "probabilities": {"a": 1, "b": 0.0}, "x_abstain": False},
    "urgency": {"type": "score", "score": 0.7, "confidence": 0.4, "probabilities": {"0": 0.3, "1": 0.7}},
    "spam": {"type": "noul", "noul": 0.2},
    "rude": {"type": "boolean", "probability": 0.9},
    "where": {"type": "box", "box": [1, 2, 3, 4]},
}


def filled(texts):
    rows = answers(pa.array(texts, pa.string())).to_pylist(maps_as_pydicts="strict")
    return [[value for value in row.values() if value is not None] for row in rows]


def test_a_response_and_its_answers_read_alike():
    expected = [
        [0, "team", "choice", {"a": 1, "b": 0}, "a", False],
        [0, "urgency", "score", {"0": 0.3, "1": 0.7}, 0.4],
        [0, "spam", "noul", 0.2],
        [0, "rude", "noul", 0.9],
        [0, "where", "box"],
    ]
    assert filled([json.dumps(ASKED)]) == expected
    assert filled([json.dumps({"model": "m", "answers": ASKED, "usage": {}})]) == expected


def test_a_question_may_be_named_answers():
    assert filled([json.dumps({"answers": ASKED["spam"]})]) == [[0, "answers", "noul", 0.2]]


def test_each_unreadable_text_keeps_one_row():
    bad = [
        None,
        "",
        "{",
        "[]",
        "{}",
        "3",
        '{"model": "m", "answers": null}',
        "[" * 9999,
        '{"\\ud800": 1}',
    ] * 100
    assert filled(bad) == [[row] for row in range(len(bad))]


def test_values_of_the_wrong_type_are_null():
    odd = {"q": {"type": [], "noul": True, "confidence": "1", "probabilities": [1], "x_abstain": 1}, "r": 5}
    assert filled([json.dumps(odd)]) == [[0, "q"], [0, "r"]]


def test_probabilities():
    texts = pa.array(['{"a": 0.5, "b": "x", "c": true, "d": 1' + "0" * 400 + "}", None, "[1]", "{}", "{"])
    read = probabilities(texts).to_pylist(maps_as_pydicts="strict")
    assert read == [{"a": 0.5, "b": None, "c": None, "d": None}, None, None, {}, None]


def test_no_texts():
    nothing = pa.array([], pa.string())
    assert answers(nothing).schema == ANSWERS
    assert probabilities(nothing).type == ANSWERS.field("probabilities").type
