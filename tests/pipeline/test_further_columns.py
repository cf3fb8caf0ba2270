"""The columns beyond the core figures, each against a few lines of plain NumPy on one synthetic night."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from tests.support.compare import differences
from tests.support.lake import START, Lake, decision, outcome, version

DECISIONS = 900
THRESHOLD, JUDGE_THRESHOLD = 0.72, 0.6
CASCADE = {"fallback_accuracy": 0.9, "cost_ratio": 5, "error_cost": 30}
LEVELS = ["1", "2", "5"]
# Question: its type, the version's temperature, and how much too sharp the served probabilities are.
QUESTIONS = {
    "pick": ("choice", 0.8, 3.0),
    "other_pick": ("choice", 0.8, 3.0),
    "grade": ("score", 1.5, 1.0),
    "is_a": ("noul", 1.2, 2.5),
    "is_b": ("noul", 1.2, 2.5),
    "sure": ("confidence", 1.0, 3.0),
}


def tempered(p, temperature):
    powers = p ** (1 / temperature)
    return powers / powers.sum()


def confidence(kind, p):
    return p[0] if kind == "confidence" else p.max()


def synthetic_answers():
    """`label` is an option's index, -1 out of schema, or NaN. Two outcomes are (true, false)."""
    random = np.random.default_rng(7)
    for i in range(DECISIONS):
        for question, (kind, temperature, sharpness) in QUESTIONS.items():
            if random.random() < 0.05:
                continue
            listed = kind in ("choice", "score")
            true = random.dirichlet([1.0, 0.6, 0.4] if listed else [1.0, 0.6])
            raw = tempered(true, 1 / (sharpness * temperature))
            raw = raw if listed else np.array([raw[0], 1 - raw[0]])  # Only the first is logged.
            label = -1 if listed and random.random() < 0.04 else random.choice(len(raw), p=true)
            yield {
                "i": i,
                "question_id": question,
                "question_type": kind,
                "at": START - timedelta(hours=DECISIONS - i),
                "team": "red" if random.random() < 0.6 else "blue",
                "p": tempered(raw, temperature),
                "raw": raw,
                "label": label if random.random() < 0.8 else np.nan,
                "x_abstain": [True, False, None][random.integers(3)],
            }


def input_rows(answer):
    kind, raw = answer.question_type, answer.raw
    listed = kind in ("choice", "score")
    said = {"probabilities": dict(zip(LEVELS, raw, strict=True))} if listed else {kind: raw[0]}
    shared = {name: getattr(answer, name) for name in ("question_id", "question_type", "team", "x_abstain")}
    names = [*LEVELS, "9"] if listed else ["true", "false"]
    label = None if np.isnan(answer.label) else names[int(answer.label)]
    return (
        decision(answer.i, decided_at=answer.at, **shared, **said),
        outcome(answer.i, label, question_id=answer.question_id),
    )


@pytest.fixture(scope="module")
def answers():
    frame = pd.DataFrame(synthetic_answers())
    rows = list(frame.itertuples())
    frame["stated"] = [confidence(row.question_type, row.p) for row in rows]
    frame["c"] = frame.stated.round(6)
    frame["p_true"] = [row.p[0] for row in rows]
    frame["right"] = [
        row.label == (0 if row.question_type == "confidence" else row.p.argmax()) for row in rows
    ]
    frame["brier"] = [brier(row.p, row.label) for row in rows]
    frame["abstained"] = frame.x_abstain.where(frame.x_abstain.notna(), frame.c < THRESHOLD).astype(bool)
    frame["odd"] = frame[frame.label.notna()].groupby("question_type").i.rank(method="dense") % 2 == 0
    return frame


@pytest.fixture(scope="module")
def night(answers, tmp_path_factory):
    lake = Lake(
        tmp_path_factory.mktemp("further"),
        inputs={"decisions": {"logged": "raw"}},
        slices=["team"],
        cascade=CASCADE,
        target_errors=[0.05, 0.3],
        judge_threshold=JUDGE_THRESHOLD,
        framing=[{"schema_id": "s", "choice": "pick", "nouls": ["is_a", "is_b"]}],
    )
    decisions, outcomes = zip(*map(input_rows, answers.itertuples()), strict=True)
    temperatures = {kind: temperature for kind, temperature, _ in QUESTIONS.values()}
    versions = [version(abstain_threshold=THRESHOLD, **temperatures)]
    lake.write(decisions=decisions, outcomes=outcomes, schema_versions=versions).run()
    return lake


@pytest.fixture(scope="module")
def scales(answers, night):
    """The answers at the current temperatures, at the fitted ones, and at those of a draft."""
    proposals = {row["question_type"]: row for row in night.rows("proposals")}
    statuses = {kind: row["status"] for kind, row in proposals.items()}
    assert statuses == {"choice": "proposed", "score": "keep", "noul": "proposed", "confidence": "proposed"}
    stated = pd.Series(
        confidence(kind, tempered(raw, proposals[kind]["fitted_temperature"]))
        for kind, raw in zip(answers.question_type, answers.raw, strict=True)
    )
    fitted = answers.assign(stated=stated, c=stated.round(6))
    drafted = answers.question_type.isin(["choice", "noul"])
    return {
        "current": answers,
        "fitted": fitted,
        "proposed": answers.assign(c=fitted.c.where(drafted, answers.c)),
    }


def brier(p, label):
    squares = ((p - (np.arange(len(p)) == label)) ** 2).sum() + (label < 0)
    return squares / 2 if len(p) == 2 else squares


def of(answers, row):
    """The answers that an output row is about."""
    wanted = {name: row.get(name, "all") for name in ("question_type", "question_id")}
    if "slice_key" in row:
        wanted[row["slice_key"]] = row["slice_value"]
    keep = np.ones(len(answers), bool)
    for column, value in wanted.items():
        if value != "all":
            keep &= (answers[column] == value).to_numpy()
    return answers[keep]


def known(answers):
    return answers[answers.label.notna()]


def mean(values):
    return float(np.mean(values)) if len(values) else None


def operating_point(answers, threshold):
    accepted = (answers.c >= threshold).to_numpy()
    return mean(accepted), mean(~answers.right.to_numpy()[accepted & answers.label.notna().to_numpy()])


def assert_has(row, tolerance=1e-9, **expected):
    assert not differences(row, expected, tolerance), row


def test_skill_is_against_each_questions_own_base_rates(answers, night):
    for row in night.rows("metrics", ready=True):
        own = known(of(answers, row))
        baseline = 0
        for _, asked in own.groupby("question_id"):
            rates = np.array([(asked.label == k).mean() for k in range(len(asked.p.iloc[0]))])
            baseline += sum(n * brier(rates, label) for label, n in asked.label.value_counts().items())
        one_scale = own.p.map(len).nunique() == 1
        assert_has(row, brier_skill=1 - own.brier.sum() / baseline if one_scale else None)


def test_level_error_ranking_and_abstentions(answers, night):
    levels = np.array(LEVELS, float)
    for row in night.rows("metrics", ready=True):
        every = of(answers, row)
        own = known(every)
        scores = own[own.label >= 0] if row["question_type"] == "score" else own[:0]
        errors = [abs(p @ levels - levels[int(k)]) for p, k in zip(scores.p, scores.label, strict=True)]
        assert_has(row, level_mae=mean(errors), abstain_rate=mean(every.abstained))
        auroc = (np.sign(own.c[own.right].to_numpy()[:, None] - own.c[~own.right].to_numpy()).mean() + 1) / 2
        wrong = ~own.sort_values("c", ascending=False).right
        assert_has(row, 0.003, auroc=auroc, aurc=mean(wrong.cumsum() / np.arange(1, len(own) + 1)))


def test_daily_sums(answers, night):
    rows = {(row["question_type"], row["day"]): row for row in night.rows("daily_metrics")}
    days = answers.groupby(["question_type", answers["at"].dt.date])
    assert rows.keys() == days.groups.keys()
    for key, every in days:
        own = known(every)
        assert_has(
            rows[key],
            n_answers=len(every),
            n_abstained=every.abstained.sum(),
            sum_confidence_all=every.stated.sum(),
            sum_squared_confidence_all=(every.stated**2).sum(),
            n=len(own),
            n_correct=own.right.sum(),
            n_out_of_schema=(own.label < 0).sum(),
            sum_confidence=own.stated.sum(),
            sum_brier=own.brier.sum(),
        )


def test_risk_coverage_at_both_scales(scales, night):
    curves = pd.DataFrame(night.rows("risk_coverage"))
    curves = curves.groupby(["question_type", "slice_key", "slice_value", "scale"])
    assert len(curves) == 2 * len(night.rows("metrics", ready=True))
    for _, curve in curves:
        rows = curve.astype(object).where(curve.notna(), None).to_dict("records")
        every = of(scales[rows[0]["scale"]], rows[0])
        labelled, outside = known(every).c.to_numpy(), every.c[every.label < 0].to_numpy()
        for row in rows:
            coverage, error = operating_point(every, row["threshold"])
            assert_has(
                row,
                is_abstain_threshold=row["threshold"] == THRESHOLD,
                coverage=coverage,
                error=error,
                n_accepted=(labelled >= row["threshold"]).sum(),
                out_of_schema_acted=mean(outside >= row["threshold"]),
            )
            if error is not None:
                accuracy = coverage * (1 - error) + (1 - coverage) * CASCADE["fallback_accuracy"]
                cost = coverage + (1 - coverage) * CASCADE["cost_ratio"]
                total = cost + (1 - accuracy) * CASCADE["error_cost"]
                assert_has(row, cascade_accuracy=accuracy, cascade_cost=cost, total_cost=total)
        assert [row["total_cost"] for row in rows if row["cheapest"]] == [curve.total_cost.min()]


def test_operating_points_and_the_thresholds_that_keep_them(scales, night):
    whole_coverage, _ = operating_point(scales["current"], THRESHOLD)
    for row in night.rows("proposals"):
        for scale in ("current", "fitted"):
            coverage, error = operating_point(of(scales[scale], row), THRESHOLD)
            assert_has(row, **{f"{scale}_coverage": coverage, f"{scale}_error": error})
        matched, _ = operating_point(of(scales["fitted"], row), row["matching_threshold"])
        assert matched == pytest.approx(row["current_coverage"], abs=0.015)
        coverage, error = operating_point(scales["proposed"], row["draft_threshold"])
        assert_has(row, draft_coverage=coverage, draft_error=error)
        assert coverage == pytest.approx(whole_coverage, abs=0.01)


def test_certified_thresholds_describe_the_odd_half(scales, night):
    rows = [row for row in night.rows("thresholds") if row["threshold"] is not None]
    assert {row["scale"] for row in rows} == {"current", "proposed"}
    for row in rows:
        every = of(scales[row["scale"]], row)
        accepted = every[every.odd.eq(True) & (every.c >= row["threshold"])]
        coverage, _ = operating_point(every, row["threshold"])
        assert_has(row, coverage=coverage, n_accepted=len(accepted), error=mean(~accepted.right))


def test_judge_rates(answers, night):
    rows = night.rows("judge_rates")
    assert [row["question_id"] for row in rows] == ["is_a", "is_b"]
    for row in rows:
        every = of(answers, row)
        p, true, false = every.p_true.round(6), every.label == 0, every.label == 1
        passed, odd, best = p >= JUDGE_THRESHOLD, every.odd.eq(True), p >= row["best_threshold"]
        tpr, tnr = mean(passed[true]), mean(~passed[false])
        assert_has(row, n_answers=len(every), n_positive=true.sum(), n_negative=false.sum(), tpr=tpr, tnr=tnr)
        assert_has(row, observed_rate=mean(passed), corrected_rate=(mean(passed) + tnr - 1) / (tpr + tnr - 1))
        assert_has(row, best_tpr=mean(best[true & odd]), best_tnr=mean(~best[false & odd]))


def test_calibration_curves(scales, night):
    rows = night.rows("calibration_curves")
    assert len(rows) == 10 * (2 * 4 + 2)
    for row in rows:
        if row["curve"] == "positive_class":
            own = known(of(scales["current"], row))
            stated, came_true = own.p_true, own.label == 0
        else:
            own = of(scales[row["curve"]], row)
            own = own[own.odd.eq(True)]
            stated, came_true = own.stated, own.right
        inside = np.minimum((stated * 1e6).round() // 100_000, 9) == row["bin"]
        assert_has(row, n=inside.sum(), confidence=mean(stated[inside]), accuracy=mean(came_true[inside]))


def test_framing(answers, night):
    choice = answers[answers.question_id == "pick"].set_index("i").c
    singly = answers.pivot(index="i", columns="question_id", values="p_true")[["is_a", "is_b"]].round(6)
    both = pd.DataFrame({"choice": choice, "noul": singly.dropna().max(axis=1)}).dropna()
    rows = night.rows("framing")
    assert len(rows) == 24
    for row in rows:
        acts, same = both.choice >= row["threshold"], both.noul >= row["threshold"]
        matched = both.noul >= row["matched_threshold"]
        assert_has(row, n_decisions=len(both), choice_act_rate=mean(acts), noul_act_rate=mean(same))
        assert_has(row, disagreement=mean(acts != same), matched_disagreement=mean(acts != matched))
        assert_has(row, matched_act_rate=mean(matched))
