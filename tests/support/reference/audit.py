"""Holds a published night against the reference: counts exactly, metrics to 1e-6, temperatures to 0.1%."""

from collections import Counter

from tests.support.compare import differences
from tests.support.reference import figures
from tests.support.reference.answers import Night
from tests.support.reference.refit import Refit

GROUP = ("schema_id", "schema_version", "question_type")
CELL = (*GROUP, "slice_key", "slice_value")
THRESHOLDS = {n / 20 for n in range(1, 20)} | {0.99, 0.999}


class Audit:
    """`faults` lists every disagreement; `verdicts` counts the statuses and reasons that were seen."""

    def __init__(self, lake, inputs, night):
        self.lake, self.night, self.settings = lake, Night(inputs, night), inputs.settings
        self.faults, self.verdicts = [], Counter()
        self.cells = figures.cells(self.night)
        self._compare("runs", (), {(): figures.run_counts(self.night)})
        self._metrics()
        self._risk_coverage()
        self._days()
        self._judges()
        self._proposals()

    def _published(self, table, key, **equal):
        rows = self.lake.rows(table, night=self.night.night, **equal)
        by_key = {tuple(row[column] for column in key): row for row in rows}
        assert len(by_key) == len(rows), f"{table} repeats a key"
        return by_key

    def _compare(self, table, key, expected, published=None):
        published = self._published(table, key) if published is None else published
        self.faults += [f"{table} lacks {name}" for name in expected.keys() - published.keys()]
        self.faults += [f"{table} should not have {name}" for name in published.keys() - expected.keys()]
        for name in expected.keys() & published.keys():
            if wrong := differences(published[name], expected[name], 1e-6):
                self.faults.append(f"{table} {name}: (published, expected) are {wrong}")

    def _metrics(self):
        metrics = {cell: figures.metrics(answers, self.settings) for cell, answers in self.cells.items()}
        self._compare("metrics", CELL, metrics)
        bins = {
            (*cell, number): row
            for cell, answers in self.cells.items()
            for number, row in enumerate(figures.reliability_bins(answers, self.settings))
        }
        self._compare("reliability_bins", (*CELL, "bin"), bins)

    def _risk_coverage(self):
        key = (*CELL, "threshold")
        published = self._published("risk_coverage", key, scale="current")
        ends = {name[-1] for name in published} & {0, 1}
        expected = {
            (*cell, threshold): figures.at_threshold(answers, threshold)
            for cell, answers in self.cells.items()
            if figures.is_ready(answers, self.settings)
            for threshold in (THRESHOLDS | ends | {answers[0].abstain_threshold}) - {None}
        }
        self._compare("risk_coverage", key, expected, published)

    def _days(self):
        night = self.night
        days = figures.grouped(night.answers, lambda a: (*a.version, a.type, night.day(a.row["decided_at"])))
        expected = {day: figures.daily_metrics(answers) for day, answers in days.items()}
        self._compare("daily_metrics", (*GROUP, "day"), expected)

    def _judges(self):
        expected = {
            (*group, question): figures.judge_counts(answers)
            | (figures.judge_rates(answers) if figures.is_ready(answers, self.settings) else {})
            for (*group, key, question), answers in self.cells.items()
            if (group[-1], key) == ("noul", "question_id") and question != "(other)"
        }
        self._compare("judge_rates", (*GROUP, "question_id"), expected)

    def _proposals(self):
        published, expected = self._published("proposals", GROUP), {}
        for group in {(*answer.version, answer.type) for answer in self.night.answers}:
            refit = Refit(self.night, group[:2], group[2])
            expected[group] = refit.counts | (
                self._verdict(refit, published[group]) if group in published else {}
            )
        self._compare("proposals", GROUP, expected, published)

    def _verdict(self, refit, row):
        """Checks the temperature and the status, and gives the figures that follow from them."""
        fitted, name = row["fitted_temperature"], [row[column] for column in GROUP]
        expected = {"current_temperature": refit.current if refit.version in self.night.versions else None}
        if refit.ready:
            best = refit.best_temperature()
            if fitted is None or abs(fitted / best - 1) > 0.001 or fitted != float(f"{fitted:.4g}"):
                self.faults.append(f"proposals {name}: fitted {fitted}, but the best temperature is {best}")
                return expected
            expected |= refit.scores("current", refit.current) | refit.scores("fitted", fitted)
        else:
            expected |= dict.fromkeys(["fitted_temperature", "fitted_ece", "current_ece"])
        verdict = row["status"], row["reason"] if row["status"] == "keep" else None
        self.verdicts[verdict] += 1
        if verdict not in refit.verdicts(fitted):
            self.faults.append(f"proposals {name}: {verdict} is not in {refit.verdicts(fitted)}")
        proposed = row["status"] == "proposed"
        return expected | {
            "proposed_temperature": fitted if proposed else None,
            "proposed_ece": expected["fitted_ece"] if proposed else None,
        }
