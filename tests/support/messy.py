"""Seeded warehouses with everything that real logs get wrong."""

import math
import random
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.support.lake import Lake, version

# Europe's clocks go forward on 2026-03-29, and New Zealand's go back on 2026-04-05.
LAST_NIGHT = date(2026, 4, 6)
ZONES = ["UTC", "Europe/Paris", "America/St_Johns", "Pacific/Auckland"]
BINNINGS = [{"bins": 10}, {"edges": [0, 0.5, 0.7, 0.9, 0.99, 1]}, {"bins": 15}]
SLICES = {
    "question_id": lambda row: [row["question_id"]],
    "language": lambda row: [row["language"]],
    "customer": lambda row: [row["customer"]],
    "language / channel": lambda row: [row["language"], row["channel"]],
    "long_text": lambda row: [None if row["n_tokens"] is None else row["n_tokens"] > 500],
}
LANGUAGES = ["en"] * 12 + ["fr"] * 4 + [None, "", "all", "(null)", "(other)", "日本語", "a / b", "a /", "a\\"]
CHANNELS = ["web"] * 6 + ["app", None, "/ web", "b/c"]
NAMES = ["billing", "Billing", "bug", "Zebra", "été", "NA", "1", "two words", "\U0001f600", "\uff5e"]
SPELLINGS = {True: ["true", "TRUE", " Yes ", "1", "1.0", "pass"], False: ["false", "No", "0", "0.0", "FAIL "]}
QUESTIONS = {"intent": "choice", "topic": "choice", "tone": "score", "urgent": "noul", "label": "confidence"}
BROKEN = [
    {"decision_id": None},
    {"decision_id": ""},
    {"question_id": None},
    {"question_id": " "},
    {"schema_id": None},
    {"schema_version": None},
    {"decided_at": None},
    {"question_type": "box"},
    {"question_type": None},
    {"probabilities": None, "noul": None, "confidence": None},
    {"probabilities": {}, "noul": math.nan, "confidence": math.nan},
    {"probabilities": {"0": 1.0}, "noul": -0.01, "confidence": -0.01},
    {"probabilities": {"0": 1.002, "1": 0.0}, "noul": 1.002, "confidence": math.inf},
    {"probabilities": {"0": 0.5, "1": None, "2": 0.5}, "question_type": "score"},
    {"probabilities": {"0": 0.5, "1": math.nan}, "question_type": "score"},
    {"probabilities": {"0": 1.0, "1": -0.001}, "question_type": "score"},
    {"probabilities": {"0": 0.0, "1": 0.0}, "question_type": "score"},
    {"probabilities": {"0": 0.5, "1": 0.44}, "question_type": "score"},
    {"probabilities": {"0": 0.6, "1": 0.46}, "question_type": "score"},
]
BORDERLINE = [
    {"probabilities": {"0": 1.001, "1": 0.0}, "noul": 1.001, "confidence": 1.0005},
    {"probabilities": {"0": 0.5, "1": 0.45}, "noul": 0.5, "confidence": 0.0},
    {"probabilities": {"0": 0.55, "1": 0.5}, "noul": 0.0, "confidence": 0.5},
    {"probabilities": {"2": 0.4, "1": 0.4, "0": 0.2}, "noul": 0.3, "confidence": 0.6999996, "answer": "2"},
    {"probabilities": {"\uff5e": 0.5, "\U0001f600": 0.5}, "question_type": "choice", "answer": "other"},
]


@dataclass
class Inputs:
    settings: dict
    logged: str | None
    schema_versions: list | None = None
    decisions: list = field(default_factory=list)
    outcomes: list = field(default_factory=list)
    slices = SLICES

    def day(self, instant):
        return instant.astimezone(ZoneInfo(self.settings["timezone"])).date()

    def in_window(self, row, night):
        """A row without a time is in every window, to be set aside."""
        return (
            not row["decided_at"]
            or 0 <= (night - self.day(row["decided_at"])).days < self.settings["window_days"]
        )

    def write(self, folder, spark=None, files=1, partition_by=None):
        lake = Lake(folder, spark, **self.settings, inputs={"decisions": {"logged": self.logged}})
        for n in range(files):
            lake.write(decisions=self.decisions[n::files], partition_by=partition_by)
            lake.write(outcomes=self.outcomes[n::files])
        return lake.write(schema_versions=self.schema_versions) if self.schema_versions else lake

    def shuffled(self, seed):
        """The same rows in another order, and each one's options too."""
        rng = random.Random(seed)

        def mixed(items):
            return rng.sample(list(items), len(items))

        decisions = [
            row | {"probabilities": row["probabilities"] and dict(mixed(row["probabilities"].items()))}
            for row in mixed(self.decisions)
        ]
        return replace(self, decisions=decisions, outcomes=mixed(self.outcomes))


def messy(seed, n_decisions=900):
    """Inputs for the nights up to LAST_NIGHT. Any twelve seeds in a row go through every setting."""
    settings = {
        "timezone": ZONES[(seed + 1) % 4],
        "window_days": 10 + seed % 3,
        "min_decisions": [12, 1, 30, 5][seed % 4],
        "bin_closed": "right" if seed % 4 == 2 else "left",
        "slices": [
            "language",
            "customer",
            ["language", "channel"],
            {"name": "long_text", "expr": "n_tokens > 500"},
        ],
        # At the usual limit, this much mess blocks the largest version, which hides its refit's verdict.
        "quality": {
            "limits": dict.fromkeys(
                ["answers_set_aside", "outcomes_set_aside"], 0.05 if seed % 6 == 5 else 0.5
            )
        },
        **BINNINGS[seed // 2 % 3],
        **({"split_by": "conversation"} if seed % 2 else {}),
    }
    return _Generator(seed, Inputs(settings, ["served", "raw", None][seed % 3])).fill(n_decisions)


class _Generator:
    # Schema version: its share of the traffic, and the days before LAST_NIGHT on which it has any.
    VERSIONS = (
        (("triage", 1), 2, range(8, 17)),
        (("triage", 2), 10, range(-1, 17)),
        (('it\'s "é"', 3), 5, range(-1, 17)),
        (('it\'s "é"', 10), 2, range(-1, 3)),
        (("rare", 1), 0.3, range(17)),
        (("unlisted", 1), 1, range(17)),
    )

    def __init__(self, seed, inputs):
        self.rng, self.inputs = random.Random(seed), inputs
        self.needs = {name: self.rng.choice([0.3, 1, 4, 4]) for name, _, _ in self.VERSIONS}

    def chance(self, share):
        return self.rng.random() < share

    def fill(self, n_decisions):
        if self.inputs.logged:
            self.inputs.schema_versions = [self._version(*name) for name, _, _ in self.VERSIONS[:-1]]
        for n in range(n_decisions):
            call = self._call(n)
            for question, kind in QUESTIONS.items():
                if self.chance(0.55):
                    self._answer(call | {"question_id": question, "question_type": kind})
        stray = {"decision_id": "nobody", "question_id": "intent", "label": "bug", "observed_at": None}
        self.inputs.outcomes += [stray, stray | {"decision_id": None}, stray | {"decision_id": ""}]
        return self.inputs

    def _version(self, schema_id, number):
        kinds = self.rng.sample(sorted(set(QUESTIONS.values())), 3)
        temperatures = {kind: self.rng.choice([0.7, 1.0, 1.5, 2.25]) for kind in kinds}
        return version(schema_id, number, self.rng.choice([None, 0.7, 0.7, 0.83]), **temperatures)

    def _instant(self, days_ago):
        """Often the day's first or last microsecond, which many decisions then share."""
        day, zone = LAST_NIGHT - timedelta(days=days_ago), ZoneInfo(self.inputs.settings["timezone"])
        clock = self.rng.choice(
            [time.min, time.max, *[time(self.rng.randrange(24), self.rng.randrange(60))] * 6]
        )
        return datetime.combine(day, clock, zone).astimezone(UTC)

    def _call(self, n):
        rng = self.rng
        [((schema_id, number), _, days)] = rng.choices(
            self.VERSIONS, [share for _, share, _ in self.VERSIONS]
        )
        return {
            "decision_id": rng.choice(["", "00", "Z", "é", "a-long-prefix-that-many-ids-share-"]) + str(n),
            "schema_id": schema_id,
            "schema_version": number,
            "decided_at": self._instant(rng.choice(days)),
            "language": rng.choice(LANGUAGES),
            "channel": rng.choice(CHANNELS),
            "customer": rng.randrange(4 if self.chance(0.3) else 400),
            "n_tokens": None if self.chance(0.1) else rng.randrange(1000),
            "conversation": None if self.chance(0.2) else f"c{rng.randrange(400)}é",
            "ingested": 0,
        }

    def _answer(self, row):
        rng = self.rng
        if self.chance(0.1):  # a decision's answers need not agree on its time or slices
            row |= {"decided_at": row["decided_at"] - timedelta(hours=rng.randrange(30))}
            row |= {"language": rng.choice(LANGUAGES)}
        truth = self._predict(row)
        if self.chance(0.06):
            row |= rng.choice(BORDERLINE)
        self.inputs.decisions.append(row | rng.choice(BROKEN) if self.chance(0.02) else row)
        if self.chance(0.12):
            self.inputs.decisions += [row | change | {"ingested": 1} for change in self._redeliveries(row)]
        if self.chance(0.65):
            self._observe(row, truth)

    def _predict(self, row):
        """Fills in what the model said, and gives a label as somebody would type it."""
        rng, kind = self.rng, row["question_type"]
        options = self._options(kind)
        logits = [rng.gauss(0, 2) for _ in options]
        needs = self.needs[row["schema_id"], row["schema_version"]]
        [truth] = rng.choices(options, [math.exp(z / needs) for z in logits])
        total, digits = (
            sum(map(math.exp, logits)),
            rng.choice([1, 2, 2, 15, 15] if len(options) < 3 else [2, 15]),
        )
        served = {name: round(math.exp(z) / total, digits) for name, z in zip(options, logits, strict=True)}
        row |= dict.fromkeys(["probabilities", "noul", "answer"]) | {"confidence": rng.random()}
        row["x_abstain"] = rng.choice([None, None, True, False]) if row["schema_version"] < 3 else None
        if kind in ("choice", "score"):
            best = [name for name in options if served[name] >= max(served.values()) - 0.02]
            row |= {"probabilities": served, "answer": rng.choice([None, *best])}
            return self._spell(truth, kind)
        row[kind] = served[True]
        if kind == "confidence" and self.chance(0.5):
            row["answer"] = "Cat"
            return rng.choice(["Cat", " cat", "CAT"] if truth else ["dog", "true"])
        return "maybe" if self.chance(0.02) else rng.choice(SPELLINGS[truth])

    def _options(self, kind):
        if kind == "score":
            return [str(level) for level in range(self.rng.choice([2, 5, 5, 11]))]
        if kind != "choice":
            return [True, False]
        if self.chance(0.02):
            return [f"option {n}" for n in range(self.rng.choice([77, 255, 256, 1000]))]
        return self.rng.sample(NAMES, self.rng.randint(2, 7))

    def _spell(self, truth, kind):
        if self.chance(0.05):
            return self.rng.choice(["unheard of", "99", "-0.6", "nan"])
        if self.chance(0.7):
            return truth
        if kind == "score":
            return str(int(truth) + self.rng.choice([0.0, -0.5, 0.25, 0.49, 0.5]))
        return self.rng.choice([truth.upper(), f"  {truth} "])

    def _redeliveries(self, row):
        later = {"decided_at": row["decided_at"] + timedelta(hours=self.rng.choice([1, 30, 100]))}
        reordered = {"probabilities": row["probabilities"] and dict(reversed(row["probabilities"].items()))}
        retried = dict(row)
        self._predict(retried)
        conflict = self.rng.choice(
            [retried, {"language": "xx"}, {"answer": "another"}, {"confidence": 0.123}]
        )
        return self.rng.choice(
            [
                [{}],
                [reordered, reordered],
                [later, later],
                [retried | later],
                [later | {"schema_id": "triage", "schema_version": 2}],
                [later | self.rng.choice(BROKEN)],
                [conflict],
                [conflict, later],
            ]
        )

    def _observe(self, row, label):
        rng = self.rng
        seen = rng.choice([row["decided_at"] + timedelta(hours=rng.expovariate(1 / 30))] * 7 + [None])
        if self.chance(0.1):
            seen = self._instant(rng.randrange(-1, 6))
        first = {"decision_id": row["decision_id"], "question_id": row["question_id"], "observed_at": seen}
        later, other = (
            {"observed_at": self._instant(rng.randrange(-1, 6))},
            {"label": self._predict(dict(row))},
        )
        more = [
            [{}],
            [later | other],
            [later | {"label": None}],
            [later, later | other],
            [other],
            [{"label": None}],
        ]
        more += [[other | {"observed_at": None}], [other, later], [later], [{}, {}]]
        changes = [{}, *(rng.choice(more) if self.chance(0.15) else [])]
        self.inputs.outcomes += [first | {"label": label, "ingested": n} | c for n, c in enumerate(changes)]
