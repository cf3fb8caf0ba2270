"""The DAGs, run for real with `dag.test()`. A run is slow to start, so each one is asked several things."""

import os
from datetime import timedelta

import pytest

from nightcal import nights, tables
from tests.dags.traffic import broken, heartbeat, overconfident
from tests.support.lake import NIGHT, Lake

FIRED_AT = "2026-03-02T02:00:00+00:00"
TABLE_ASSETS = sorted(f"nightcal.{name}" for name in tables.outputs())
LOCAL_MASTER = {"AIRFLOW_CONN_SPARK_DEFAULT": '{"conn_type": "spark", "host": "local[2]"}'}
SECRET = "hunter2-do-not-log"
ON_SPARK = {
    "engine": "spark",
    "memory_limit": "1g",
    "spark": {"conf": {"spark.hadoop.fs.s3a.secret.key": SECRET}},
}


@pytest.mark.spark
def test_nightly_on_spark_publishes_the_night_before_it_fires_then_fails_a_blocked_one(airflow, lake):
    config = lake.write(**overconfident("s")).write(**heartbeat(NIGHT)).config_file(**ON_SPARK)

    run = airflow.test("nightcal_nightly", config, fired_at=FIRED_AT, environment=LOCAL_MASTER)

    assert run.state == "success"
    assert set(run.states.values()) == {"success"}
    assert run.dags == ["nightcal_backfill", "nightcal_maintenance", "nightcal_nightly"]
    assert run.imported_by_parsing == []
    assert run.assets == sorted([*TABLE_ASSETS, "nightcal.passed"])
    assert "spark-submit --master local[2]" in run.log
    assert SECRET not in run.log
    published = lake.row("runs")
    assert (published["night"], published["engine"], published["status"]) == (NIGHT, "spark", "complete")
    assert lake.row("proposals", schema_id="s")["proposed_temperature"] == 2
    (announcement,) = run.announcements
    assert "1 new proposal.\ns v1 is overconfident" in announcement

    lake.write(**broken("bad")).write(**overconfident("t"))
    run = airflow.test(
        "nightcal_nightly", config, environment=LOCAL_MASTER, night=str(NIGHT), wait_for_inputs=False
    )

    assert run.state == "failed"
    assert (run.states["run"], run.states["quality_gate"]) == ("success", "failed")
    assert (run.tries["run"], run.tries["quality_gate"]) == (1, 1)
    assert run.assets == TABLE_ASSETS
    assert lake.row("runs")["blocked"]
    (failure,) = run.failures
    assert failure.startswith("quality_gate: 2026-03-01 is blocked by") and "bad v1" in failure
    (announcement,) = run.announcements
    assert "1 new proposal.\nt v1 is overconfident" in announcement


def test_a_manual_run_takes_yesterday_and_text_stays_text(airflow, tmp_path):
    odd = "{{ 7 * 7 }} $(touch x) 'y"
    yesterday = nights.yesterday("Pacific/Kiritimati")
    lake = Lake(tmp_path, timezone="Pacific/Kiritimati", window_days=36_000)
    lake.write(**overconfident(odd)).write(**heartbeat(yesterday, "Pacific/Kiritimati"))
    config, reports = lake.config_file().rename(tmp_path / f"{odd}.yml"), tmp_path / f"reports {odd}"

    run = airflow.test("nightcal_nightly", config, environment={"NIGHTCAL_REPORTS": str(reports)})

    assert run.state == "success"
    assert lake.row("runs")["night"] in (yesterday, nights.yesterday("Pacific/Kiritimati"))
    assert f"{odd} v1 is overconfident" in run.announcements[0]
    assert [file.name for file in reports.iterdir()] == [f"nightcal-{lake.row('runs')['night']}.html"]


def test_a_night_whose_decisions_never_arrive_is_not_run(airflow, lake):
    config = lake.write(**overconfident("s")).config_file()

    run = airflow.test("nightcal_nightly", config, fired_at=FIRED_AT)

    assert (run.state, run.states["inputs_ready"]) == ("failed", "failed")
    assert run.states["run"] == run.states["announce_proposals"] == "upstream_failed"
    assert [failure.split(":")[0] for failure in run.failures] == ["inputs_ready"]
    assert not lake.output.exists()


def test_backfill_publishes_its_range_and_fails_on_a_blocked_night(airflow, lake):
    config = lake.write(**overconfident("s")).config_file()
    first, empty = NIGHT - timedelta(2), NIGHT - timedelta(3)

    run = airflow.test("nightcal_backfill", config, first_night=str(first), last_night=str(NIGHT))

    assert (run.state, run.assets, run.announcements) == ("success", TABLE_ASSETS, [])
    before = lake.rows("runs")
    assert [row["night"] for row in before] == nights.between(first, NIGHT)
    assert [row["status"] for row in lake.rows("proposals")] == ["not_ready", "proposed", "proposed"]

    run = airflow.test(
        "nightcal_backfill", config, first_night=str(empty), last_night=str(NIGHT), missing_only=True
    )

    assert run.states == {"plan": "success", "backfill": "success", "quality_gate": "failed"}
    assert set(run.tries.values()) == {1}
    assert run.failures[0].startswith(f"quality_gate: {empty} is blocked by")
    added, *kept = lake.rows("runs")
    assert (added["night"], added["blocked"], kept) == (empty, True, before)


def test_backfill_refuses_bad_dates(airflow, lake):
    config = lake.config_file()

    run = airflow.test("nightcal_backfill", config, first_night="$(date)", last_night="2026-03-01")
    assert run.state == "refused" and "is not a 'date'" in run.log

    run = airflow.test("nightcal_backfill", config, first_night="2026-03-02", last_night="2026-03-01")
    assert (run.states["plan"], run.tries["plan"]) == ("failed", 1)
    assert "Swap the two dates" in run.failures[0]


def test_maintenance_vacuums_and_keeps_the_figures(airflow, lake):
    lake.write(**overconfident("s")).run()
    before = lake.figures()
    orphan = lake.output / "metrics" / "night=2020-01-01" / "window_days=90" / "part-0.parquet"
    orphan.parent.mkdir(parents=True)
    orphan.touch()
    os.utime(orphan, (0, 0))

    run = airflow.test("nightcal_maintenance", lake.config_file(), fired_at="2026-03-08T14:00:00+00:00")

    assert run.states == {"maintain": "success"}
    assert not orphan.exists()
    assert lake.figures() == before


def test_a_crash_is_retried_and_reported_once(airflow, lake):
    (airflow.home / "jobs" / "nightcal_job.py").write_text("raise SystemExit('the disk is full')")

    run = airflow.test("nightcal_maintenance", lake.config_file())

    assert (run.state, run.tries) == ("failed", {"maintain": 3})
    assert run.failures == ["maintain: `maintain` exited with 1: the disk is full"]


@pytest.mark.parametrize(
    "settings", [{}, pytest.param(ON_SPARK, marks=pytest.mark.spark)], ids=["embedded", "spark"]
)
def test_bad_usage_is_not_retried(airflow, lake, settings):
    airflow.configure("DRIVER_CONFIG = 'nowhere.yml'")

    dates = {"first_night": str(NIGHT), "last_night": str(NIGHT)}
    run = airflow.test("nightcal_backfill", lake.config_file(**settings), environment=LOCAL_MASTER, **dates)

    assert (run.states["backfill"], run.tries["backfill"]) == ("failed", 1)
    assert ("nowhere.yml" if settings else "decisions") in run.failures[0]


def test_a_missing_spark_connection_is_named_and_nothing_is_submitted(airflow, lake):
    # A binary that does not exist, so that even a broken guard could submit nothing.
    airflow.configure("SPARK_SUBMIT = {'conn_id': 'absent', 'spark_binary': '/nonexistent/spark-submit'}")

    run = airflow.test("nightcal_maintenance", lake.config_file(engine="spark"))

    assert (run.state, run.tries) == ("failed", {"maintain": 1})
    assert "Airflow has no connection 'absent'" in run.failures[0]
    assert "Spark-Submit cmd" not in run.log
