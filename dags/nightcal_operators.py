"""The two ways to run a nightcal command from Airflow: on the worker, or through spark-submit."""

import shlex
import sys
from collections.abc import Sequence
from typing import Any

import nightcal_settings as settings
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.hooks.subprocess import SubprocessHook
from airflow.sdk import BaseHook, BaseOperator, Context, literal
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowNotFoundException

from nightcal import UsageError


def _job_arguments(command: Sequence[str], config: object) -> list[str]:
    return ["--allow-blocked", *command, "--config", str(config)]


class WorkerJobOperator(BaseOperator):
    """Runs `command` in a process of its own, with no shell."""

    template_fields = ("command",)

    def __init__(self, *, command: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self.command = command
        self._hook: SubprocessHook | None = None

    def execute(self, context: Context) -> None:
        self._hook = SubprocessHook()
        arguments = _job_arguments(self.command, settings.CONFIG)
        result = self._hook.run_command([sys.executable, str(settings.JOB), *arguments])
        if result.exit_code:
            failure = AirflowFailException if result.exit_code == UsageError.exit_code else AirflowException
            raise failure(f"`{shlex.join(self.command)}` exited with {result.exit_code}: {result.output}")

    def on_kill(self) -> None:
        if self._hook:
            self._hook.send_sigterm()


class SparkJobOperator(SparkSubmitOperator):
    """Submits `command` to the master that the connection names."""

    template_fields = (*SparkSubmitOperator.template_fields, "command")

    def __init__(self, *, command: Sequence[str], conn_id: str, **options: Any) -> None:
        # A retry simply runs the night again. `durable` would refuse YARN's cluster mode.
        options = {"application": literal(str(settings.JOB)), "name": "nightcal", "durable": False, **options}
        super().__init__(conn_id=conn_id, **options)
        self.command = command
        self.conn_id = conn_id

    def execute(self, context: Context) -> None:
        try:
            BaseHook.get_connection(self.conn_id)
        except AirflowNotFoundException:
            # Left to itself, the provider would submit to YARN.
            raise AirflowFailException(
                f"Airflow has no connection {self.conn_id!r}. Add a `spark` one whose host is your master."
            ) from None
        self.application_args = _job_arguments(self.command, settings.DRIVER_CONFIG)
        try:
            super().execute(context)
        except AirflowException as error:
            # The provider gives the exit code in its message alone.
            if f"Error code is: {UsageError.exit_code}." in str(error):
                raise AirflowFailException(str(error)) from None
            raise
