"""Synthetic warehouses to time against, cached on disk.

The standard one has 90 days of 12 schemas with skewed traffic. Each decision answers a choice (3 to 77
options), a yes/no question and a five-level score, and a quarter of them are labelled about two days late.
"""

import shutil
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
from deltalake import write_deltalake

NIGHT = date(2026, 12, 31)
WINDOW_DAYS = 90
FIRST_DAY = NIGHT - timedelta(days=WINDOW_DAYS - 1)

_DAY = 86_400_000_000
_INSTANT = pa.timestamp("us", "UTC")
_QUESTIONS = pa.array(["intent", "urgent", "tone"])
_TYPES = pa.array(["choice", "noul", "score"])
_OPTION_NAMES = pa.array(["false", "true", *"01234", *(f"intent_{n:02}" for n in range(255))])
_FIRST_NAME = np.array([7, 0, 2])
_SLICES = {
    "backend": ["a", "b", "c"],
    "language": ["en", "fr", "tr", "de", "es", "it", "pl", "pt"],
    "channel": ["web", "app", "mail", "chat"],
}


@dataclass(frozen=True)
class Shape:
    about: str
    schemas: int = 12
    options: tuple[int, ...] = (7, 12, 4, 77, 7, 3, 20, 7, 5, 9, 4, 7)
    """The number of options of each schema's choice question, repeated as needed."""
    skew: float = 1.3
    """Schema n's traffic goes as 1 / n ** skew."""
    labelled: float = 0.25
    customers: int = 0
    history_days: int = 0
    files_a_day: int = 1

    @property
    def slices(self):
        return [*_SLICES, *(["customer"] if self.customers else [])]


SHAPES = {
    "standard": Shape("12 schemas, a quarter labelled"),
    "dominant": Shape("one schema with 90% of the traffic", skew=3.7),
    "many-schemas": Shape("2,000 small schemas", schemas=2000, skew=0),
    "wide": Shape("255 options in every choice", options=(255,)),
    "all-labelled": Shape("everything labelled", labelled=1),
    "dominant-labelled": Shape("one dominant schema, everything labelled", skew=3.7, labelled=1),
    "million-values": Shape("a slice column drawn from a million values", customers=1_000_000),
    "history": Shape("the standard window, behind it three years at the same rate", history_days=1095),
    "small-files": Shape("48 files a day in each table", files_a_day=48),
}


def cached(path, make):
    """`path`, which `make` writes under another name first, so that an interrupted one is never used."""
    if not path.exists():
        draft = path.with_name(f"unfinished-{path.name}")
        shutil.rmtree(draft, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.rename(path)
    return path


def write(folder, shape, answers):
    """Delta tables `decisions` and `outcomes` with `answers` answers in the window, a commit a day."""
    per_day = max(1, round(answers / WINDOW_DAYS / len(_QUESTIONS)))
    partition_by = ["part"] if shape.files_a_day > 1 else None
    for age in reversed(range(WINDOW_DAYS + shape.history_days)):
        for name, rows in _day(shape, age, per_day).items():
            write_deltalake(folder / name, rows, mode="append", partition_by=partition_by)


def scores(n):
    """The confidences of an overconfident model, and whether each answer was right."""
    rng = np.random.default_rng(0)
    score = rng.beta(5, 1, n).round(6)
    return score, rng.random(n) < score**1.5


def _day(shape, age, n):
    rng = np.random.default_rng(age)
    traffic = 1 / np.arange(1, shape.schemas + 1) ** shape.skew
    schema = rng.choice(shape.schemas, n, p=traffic / traffic.sum())
    needs = np.exp(np.random.default_rng(0).uniform(-0.6, 0.8, shape.schemas))
    midnight = ((NIGHT - date(1970, 1, 1)).days - age) * _DAY
    decided = midnight + np.sort(rng.integers(_DAY, size=n))
    observed = decided + rng.exponential(2 * _DAY, n).astype(np.int64)
    ids = pa.array(np.frombuffer(rng.bytes(16 * n).hex().encode(), "S32")).cast(pa.string())

    # From here on there is one entry per answer; `call` is its decision.
    call, question = np.divmod(np.arange(n * len(_QUESTIONS)), len(_QUESTIONS))
    widths = np.choose(question, [np.resize(shape.options, shape.schemas)[schema[call]], 2, 5])
    logged, truth = _answers(rng, question, widths, needs[schema[call]])
    shared = {"decision_id": ids.take(call), "question_id": _QUESTIONS.take(question)}
    if shape.files_a_day > 1:
        shared["part"] = (decided[call] - midnight) * shape.files_a_day // _DAY
    slices = {
        name: pa.array(values).take(rng.integers(len(values), size=n)) for name, values in _SLICES.items()
    }
    if shape.customers:
        slices["customer"] = pa.array(rng.integers(shape.customers, size=n)).cast(pa.string())
    decisions = {
        "schema_id": pa.array([f"s{number}" for number in range(shape.schemas)]).take(schema[call]),
        "schema_version": np.ones(len(call), np.int32),
        "question_type": _TYPES.take(question),
        "decided_at": pa.array(decided[call], _INSTANT),
        **logged,
        **{name: values.take(call) for name, values in slices.items()},
    }
    outcomes = {"label": truth, "observed_at": pa.array(observed[call], _INSTANT)}
    labelled = np.random.default_rng([age, 1]).random(n) < shape.labelled
    return {
        "decisions": pa.table(shared | decisions),
        "outcomes": pa.table(shared | outcomes).filter(labelled[call]),
    }


def _answers(rng, question, widths, needs):
    """The logged columns, and labels drawn at the temperature that each answer's schema needs."""
    starts = np.cumsum(widths) - widths
    logits = 2.5 * rng.standard_normal(widths.sum())

    def softmax(values):
        weights = np.exp(values)
        return weights / np.repeat(np.add.reduceat(weights, starts), widths)

    served = softmax(logits)
    names = np.arange(len(logits)) + np.repeat(_FIRST_NAME[question] - starts, widths)
    # Each answer's probabilities add 1 to the running sum, so one search draws every label.
    running = np.cumsum(softmax(logits / np.repeat(needs, widths)))
    drawn = running.searchsorted(np.arange(len(widths)) + rng.random(len(widths)))
    is_noul = question == 1
    in_map = np.repeat(~is_noul, widths)
    offsets = np.append(0, np.cumsum(widths * ~is_noul)).astype(np.int32)
    logged = {
        "probabilities": pa.MapArray.from_arrays(
            offsets, _OPTION_NAMES.take(names[in_map]), served[in_map], mask=pa.array(is_noul)
        ),
        "noul": pa.array(served[starts + 1], mask=~is_noul),
    }
    return logged, _OPTION_NAMES.take(names[drawn.clip(starts, starts + widths - 1)])
