"""Compute a range of nights, both ends included, from one shared scan. It announces nothing."""

import nightcal_settings as settings
from airflow.sdk import Param, dag, get_current_context, task
from nightcal_tasks import (
    DAG_OPTIONS,
    FORCE,
    OUTPUT_TABLES,
    config,
    flags,
    job,
    no_retry_on_misuse,
    quality_gate,
)

from nightcal import scheduling


@task(multiple_outputs=True)
def plan() -> dict[str, str | list[str]]:
    params = get_current_context()["params"]
    with no_retry_on_misuse():
        first, last = scheduling.range_for(params["first_night"], params["last_night"], config.timezone)
    command = ["backfill", "--from", str(first), "--to", str(last), *flags(params, "missing_only", "force")]
    return {"first": str(first), "last": str(last), "backfill": command}


@dag(
    schedule=None,
    params={
        "first_night": Param(type="string", format="date"),
        "last_night": Param(type="string", format="date"),
        "missing_only": Param(False, type="boolean", description="Leave published nights as they are."),
        "force": FORCE,
    },
    doc_md=__doc__,
    **DAG_OPTIONS,
)
def nightcal_backfill() -> None:
    planned = plan()
    backfill = job("backfill", planned["backfill"], settings.BACKFILL_TIMEOUT, outlets=OUTPUT_TABLES)
    backfill >> quality_gate(planned["first"], planned["last"])


nightcal_backfill()
