"""Each night: wait for its decisions, measure and refit, gate on quality, and announce new proposals.

A run takes the `night` parameter, else the day before its logical date, else yesterday.
"""

from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import nightcal_settings as settings
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import Asset, Param, TriggerRule, Variable, dag, get_current_context, task
from nightcal_operators import WorkerJobOperator
from nightcal_tasks import (
    DAG_OPTIONS,
    FORCE,
    OUTPUT_TABLES,
    config,
    cron,
    flags,
    job,
    no_retry_on_misuse,
    notify,
    quality_gate,
)

from nightcal import scheduling

ANNOUNCED = "nightcal_announced"


@task(multiple_outputs=True)
def plan() -> dict[str, str | list[str]]:
    context = get_current_context()
    run, params = context["dag_run"], context["params"]
    with no_retry_on_misuse():
        night = scheduling.night_for(params["night"], run.logical_date or run.run_after, config.timezone)
    report = Path(settings.REPORTS or "", f"nightcal-{night}.html").absolute()
    return {
        "night": str(night),
        "run": ["run", "--night", str(night), *flags(params, "force")],
        "report": ["report", "--night", str(night), "--out", str(report)],
    }


@task.sensor(mode="reschedule", poke_interval=timedelta(minutes=15), timeout=settings.INPUTS_TIMEOUT)
def inputs_ready(night: str) -> bool:
    if not get_current_context()["params"]["wait_for_inputs"]:
        return True
    with no_retry_on_misuse():
        return scheduling.inputs_ready(config, date.fromisoformat(night), datetime.now(UTC))


@task(trigger_rule=TriggerRule.ALL_DONE_MIN_ONE_SUCCESS)
def announce_proposals() -> str:
    """Tells ON_PROPOSALS of the proposals that it has not been told of."""
    context = get_current_context()
    if context["dag_run"].run_type == "backfill":
        return "A backfill announces nothing."
    # Not an argument, which would make `plan` an upstream task whose success meets the trigger rule.
    night = context["ti"].xcom_pull("plan", key="night")
    announced = Variable.get(ANNOUNCED, default={}, deserialize_json=True)
    news = scheduling.news(config, date.fromisoformat(night), announced)
    if news.proposals:
        extra = {"nightcal_summary": news.summary, "nightcal_proposals": news.proposals}
        for notifier in settings.ON_PROPOSALS:
            notify(notifier, {**context, **extra})
    # Only now, so that a notifier that failed is tried again.
    Variable.set(ANNOUNCED, news.announced, serialize_json=True)
    return news.summary


@dag(
    schedule=cron(settings.NIGHTLY_SCHEDULE),
    params={
        "night": Param(None, type=["null", "string"], format="date", description="Default: yesterday."),
        "wait_for_inputs": Param(settings.WAIT_FOR_INPUTS, type="boolean"),
        "force": FORCE,
    },
    doc_md=__doc__,
    **DAG_OPTIONS,
)
def nightcal_nightly() -> None:
    planned = plan()
    night = planned["night"]
    run = job("run", planned["run"], settings.JOB_TIMEOUT, outlets=OUTPUT_TABLES)
    gate = quality_gate(night, night)
    inputs_ready(night) >> run >> gate >> EmptyOperator(task_id="passed", outlets=[Asset("nightcal.passed")])
    # One blocked schema must not hide the others' proposals, so this follows a failed gate too.
    [run, gate] >> announce_proposals()
    if settings.REPORTS:
        run >> WorkerJobOperator(task_id="report", command=planned["report"])


nightcal_nightly()
