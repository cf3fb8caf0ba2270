"""The guarantees through real nights on the embedded engine: one warehouse, and one schema per run."""

import tempfile
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from benchmarks.simulations.intervals import SIZES, covers
from tests.support.lake import START, Lake

TARGET = 0.05
REGIONS = 8
MAX_ANSWERS = 4_000_000


@dataclass(frozen=True)
class Gateway:
    """Normal logits of this `scale` are the truth. It serves them multiplied by `temperature`."""

    temperature: float = 1.0
    scale: float = 3.0
    options: int = 2
    questions: int = 1
    """How many times a decision repeats its answer."""
    turns: int = 1
    """How many times a conversation repeats its decision. Above 1, the night has `split_by`."""
    odd_region: float = 1.0
    """A further factor on the logits served in region 0."""

    def draw(self, rng, n):
        """Served probabilities (n, options), labels and regions."""
        logits, region = rng.normal(0, self.scale, (n, self.options)), rng.integers(REGIONS, size=n)
        factor = self.temperature * np.where(region == 0, self.odd_region, 1)[:, None]
        return (
            special.softmax(logits * factor, axis=1),
            (logits + rng.gumbel(size=logits.shape)).argmax(1),
            region,
        )

    @cached_property
    def population(self):
        served, label, _ = self.draw(np.random.default_rng(0), 1_000_000)
        brier = ((served - np.eye(self.options)[label]) ** 2).sum(1) / (2 if self.options == 2 else 1)
        answers = {"confidence": served.max(1).round(6), "right": served.argmax(1) == label, "brier": brier}
        return pd.DataFrame(answers).sort_values("confidence")

    def truth(self):
        answers = self.population
        gaps = (answers.right - answers.confidence).groupby(
            (answers.confidence * 10).clip(upper=9).astype(int)
        )
        ece = 0 if self.temperature == 1 else gaps.sum().abs().sum() / len(answers)
        return {"accuracy": answers.right.mean(), "brier": answers.brier.mean(), "ece": ece}

    def true_error(self, thresholds):
        right = self.population.right.to_numpy()
        error = 1 - right[::-1].cumsum()[::-1] / np.arange(len(right), 0, -1)
        return error[self.population.confidence.searchsorted(thresholds)]

    def tables(self, rng, runs, n):
        """The decisions and outcomes of `runs` schemas with n answers each."""
        size = self.questions * self.turns
        row = np.arange(runs * n)
        served, label, region = (values[row // size] for values in self.draw(rng, runs * n // size))

        def text(numbers):
            return pa.array(numbers).cast(pa.string())

        keys = {"decision_id": text(row // self.questions), "question_id": text(row % self.questions)}
        if self.options == 2:
            kind, scores = "noul", {"noul": served[:, 1]}
        else:
            names, offsets = text(np.tile(np.arange(self.options), len(row))), np.arange(len(row) + 1)
            kind = "choice"
            scores = {"probabilities": pa.MapArray.from_arrays(offsets * self.options, names, served.ravel())}
        decisions = {
            "schema_id": text(row // n),
            "decided_at": pa.repeat(START, len(row)),
            "question_type": pa.repeat(kind, len(row)),
            "conversation": text(row // size),
            "region": text(region),
        }
        return {
            "decisions": pa.table(keys | decisions | scores),
            "outcomes": pa.table(keys | {"label": text(label)}),
        }


GATEWAYS = {
    "calibrated": Gateway(),
    "overconfident, 4 options": Gateway(1.6, options=4),
    "calibrated, 99% accurate": Gateway(scale=40),
    "overconfident, 99% accurate": Gateway(1.6, scale=40),
    "calibrated, 4 copies per decision": Gateway(questions=4),
    "overconfident, 5 copies per split_by group": Gateway(1.6, turns=5),
}


def night(folder, rng, runs, gateway, n):
    split = {"split_by": "conversation"} if gateway.turns > 1 else {}
    lake = Lake(folder, min_decisions=20, slices=["region"], target_errors=[TARGET], **split)
    lake.write(**gateway.tables(rng, runs, n)).run()
    return lake


def trial(folder, rng, runs, gateway, n):
    """The share of schemas whose intervals cover the truth, and the share with each kind of alarm."""
    lake = night(folder, rng, runs, gateway, n)
    metrics = pd.DataFrame(lake.rows("metrics", question_type="all", slice_key="all"))
    proposals = pd.DataFrame(lake.rows("proposals"))
    thresholds = pd.DataFrame(lake.rows("thresholds", question_type="all", scale="current")).threshold
    low, high = proposals.fitted_temperature_lo, proposals.fitted_temperature_hi
    truth = gateway.truth()
    return {
        name: covers((metrics[f"{name}_lo"], metrics[f"{name}_hi"]), truth[name]).mean() for name in truth
    } | {
        "T": covers((low, high), gateway.temperature).mean(),
        "T high / low": (high / low).median(),
        "proposed": (proposals.status == "proposed").mean(),
        "harmed": (proposals.n_harmed_slices > 0).mean(),
        "certified": thresholds.notna().mean(),
        "broke target": (gateway.true_error(thresholds.dropna().astype(float)) > TARGET).sum() / runs,
    }


def whole_nights(rng, runs):
    for name, gateway in GATEWAYS.items():
        for n in SIZES:
            schemas = min(runs, MAX_ANSWERS // n)
            with tempfile.TemporaryDirectory() as folder:
                yield {"model": name, "answers": n, "runs": schemas} | trial(folder, rng, schemas, gateway, n)
