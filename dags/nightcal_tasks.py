"""What the nightcal DAGs share. Spark is imported when a task runs, never when a DAG is parsed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from datetime import date, timedelta
from functools import partial
from typing import Any

import nightcal_settings as settings
from airflow.sdk import Asset, BaseOperator, CronTriggerTimetable, Param, task
from airflow.sdk.exceptions import AirflowFailException
from nightcal_operators import SparkJobOperator, WorkerJobOperator

from nightcal import UsageError, scheduling, tables
from nightcal.config import load

config = load(settings.CONFIG)

# By name alone: a storage URI may hold a credential.
OUTPUT_TABLES = [Asset(f"nightcal.{name}") for name in tables.outputs()]

FORCE = Param(False, type="boolean", description="Publish even if a source has shrunk since the last run.")


def notify(notifier: Callable[[Any], None], context: Mapping[str, Any]) -> None:
    # A notifier overwrites its templates with their results: used twice, it would run users' text as one.
    deepcopy(notifier)(context)


DAG_OPTIONS: dict[str, Any] = {
    "catchup": False,
    "max_active_runs": 1,
    "tags": ["nightcal"],
    "default_args": {
        "retries": settings.RETRIES,
        "retry_delay": settings.RETRY_DELAY,
        "retry_exponential_backoff": 2,
        "max_retry_delay": timedelta(hours=1),
        "execution_timeout": timedelta(minutes=30),
        "on_failure_callback": [partial(notify, notifier) for notifier in settings.ON_FAILURE],
    },
}


def cron(expression: str) -> CronTriggerTimetable:
    # Named outright, as a site's setting can make a plain string mean intervals, a day behind.
    return CronTriggerTimetable(expression, timezone=config.timezone, run_immediately=True)


def job(task_id: str, command: Any, timeout: timedelta, **options: Any) -> BaseOperator:
    """A task that runs a nightcal command on the configured engine."""
    options |= {"task_id": task_id, "command": command, "execution_timeout": timeout}
    if config.engine == "embedded" or config.spark.remote:
        return WorkerJobOperator(**options)
    return SparkJobOperator(**{"driver_memory": config.memory_limit, **options, **settings.SPARK_SUBMIT})


def flags(params: dict[str, Any], *names: str) -> list[str]:
    """The command line's flags for those of the boolean parameters that are set."""
    return [f"--{name.replace('_', '-')}" for name in names if params[name]]


@contextmanager
def no_retry_on_misuse() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise AirflowFailException(str(error)) from None


@task
def quality_gate(first: str, last: str) -> None:
    """Fails, with no retry, unless every night is published whole and none is blocked."""
    with no_retry_on_misuse():
        problems = scheduling.gate(config, date.fromisoformat(first), date.fromisoformat(last))
    if problems:
        raise AirflowFailException("\n".join(problems))
