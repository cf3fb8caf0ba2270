from datetime import timedelta

import pytest

import nightcal
from nightcal import NightcalError, UsageError
from nightcal.report import attention, findings
from nightcal.report.attention import Kind
from tests.support.lake import NIGHT

EVE = NIGHT - timedelta(days=1)
TRIAGE = "schema_id = 'ticket_triage' AND schema_version = 2"


def sentences(found):
    return {kind: [item.sentence for item in items] for kind, items in attention.by_kind(found).items()}


def test_the_demo_has_what_was_planted_and_nothing_else(desk):
    said = sentences(desk.findings())
    assert list(said) == [Kind.PROPOSAL, Kind.BAD_SLICE, Kind.NOT_READY]
    judge, triage = sorted(said[Kind.PROPOSAL])
    assert judge.startswith("reply_judge v1 is underconfident on yes/no answers: lowering the temperature")
    assert triage.startswith("ticket_triage v2 is overconfident on choice answers: raising the temperature")
    assert triage.endswith("(proposed on 7 of the last 7 nights).")
    [bad] = said[Kind.BAD_SLICE]
    assert bad.startswith("customer_mood v1 is miscalibrated where language = tr:")
    assert "bad slices" not in bad
    has = desk.rows("proposals", night=NIGHT, schema_id="churn_risk")[0]["n_units"]
    assert said[Kind.NOT_READY] == [
        f"churn_risk v1 needs an outcome for {200 - has} more decisions (it has {has} of 200)."
    ]


def test_blocks_drift_and_what_no_temperature_fixes_are_told(awkward):
    found = awkward.findings()
    said = sentences(found)
    assert next(iter(said)) is Kind.BLOCKED
    assert [s.partition(" v1: ")[0] for s in said[Kind.BLOCKED]] == ["other words", "all set aside"]
    assert {check["check"] for check in found.blocking_checks} == {
        "labels_out_of_schema",
        "answers_set_aside",
    }
    assert [s.partition(" v1: ")[0] for s in said[Kind.DRIFT]] == ["drifting"]
    [drift] = attention.by_kind(found)[Kind.DRIFT]
    assert "Expected" not in drift.sentence and drift.advice.startswith("Expected")
    [no_fix] = said[Kind.NO_FIX]
    assert no_fix.startswith("always wrong v1 is miscalibrated on choice answers (ECE 0.900) but keeps")
    assert any(
        s.startswith("score only v1") and "rescaling the logged score" in s for s in said[Kind.PROPOSAL]
    )


def test_a_schema_defaults_to_its_highest_version(desk):
    assert [v.key for v in desk.findings(schema_id="ticket_triage").versions] == [("ticket_triage", 2)]
    earlier = desk.findings(schema_id="ticket_triage", version=1, night=EVE)
    assert (earlier.run["night"], earlier.versions[0].superseded) == (EVE, True)


@pytest.mark.parametrize(
    ("which", "message"),
    [
        ({"schema_id": "ticket_triag"}, "Did you mean 'ticket_triage'"),
        ({"schema_id": "all"}, "has no schema 'all'"),
        ({"schema_id": "ticket_triage", "version": 3}, "Choose a version from 1, 2"),
        ({"version": 1}, "Name the schema"),
        ({"night": NIGHT + timedelta(days=1)}, "2026-03-02 is not published"),
    ],
)
def test_what_is_not_published_is_refused_with_the_fix(desk, which, message):
    with pytest.raises(UsageError, match=message):
        desk.findings(**which)


def test_another_window_names_the_published_ones(desk):
    with desk.store() as store, pytest.raises(UsageError, match="--window-days with one of: 7, 30"):
        findings.read(store, 90)


def test_a_half_published_night_is_passed_over_or_refused(desk_copy):
    desk_copy.change("runs", f"night = '{NIGHT}'", status="publishing")
    found = desk_copy.findings()
    assert found.run["night"] == EVE
    assert f"{NIGHT}, is half published" in sentences(found)[Kind.WARNING][0]
    with pytest.raises(NightcalError, match="only half published"):
        desk_copy.findings(night=NIGHT)


def test_rows_of_another_run_are_left_out(desk_copy):
    desk_copy.change("judge_rates", "question_id = 'is_polite'", run_id="another")
    [group] = desk_copy.findings(schema_id="reply_judge").versions[0].types
    assert [row["question_id"] for row in group.judges] == ["is_accurate"]


@pytest.mark.parametrize("schema_id", [None, "ticket_triage"])
def test_a_night_republished_while_it_is_read_is_read_again(desk_copy, schema_id):
    with desk_copy.store() as store:
        read, reruns = store.read, []

        def read_after_a_rerun(table, *arguments, **options):
            if table == ("metrics" if schema_id else "proposals") and not reruns:
                reruns.append(nightcal.run(desk_copy.config_file, NIGHT))
            return read(table, *arguments, **options)

        store.read = read_after_a_rerun
        found = findings.read(store, 30, schema_id=schema_id)
    assert found.run["run_id"] == reruns[0].run_id
    assert {group.proposal["run_id"] for v in found.versions for group in v.types} == {reruns[0].run_id}


def test_a_proposal_stands_on_the_complete_nights_that_made_it(desk_copy):
    desk_copy.change("proposals", f"{TRIAGE} AND night = '{EVE}'", status="keep")
    desk_copy.change("runs", f"night = '{EVE - timedelta(days=1)}'", status="publishing")
    desk_copy.change("runs", f"night = '{EVE - timedelta(days=2)}'", partial=True)
    [said] = sentences(desk_copy.findings(schema_id="ticket_triage"))[Kind.PROPOSAL]
    assert said.endswith("(proposed on 4 of the last 5 published nights).")
    assert "had not ended" in sentences(desk_copy.findings(night=EVE - timedelta(days=2)))[Kind.WARNING][0]
