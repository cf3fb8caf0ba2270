"""A user's own suite, run by GX's Spark engine on the night's new rows."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING

from great_expectations.core import ExpectationValidationResult
from great_expectations.exceptions.exceptions import GreatExpectationsError
from great_expectations.execution_engine.sparkdf_execution_engine import SparkDFExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.registry import list_registered_expectation_implementations
from pyspark.sql.connect.dataframe import DataFrame as ConnectFrame

from nightcal.errors import UsageError, suggestion
from nightcal.quality.suites import Expectation, UserSuite, columns_of
from nightcal.quality.validation import configure, error_of, validate
from nightcal.quality.verdict import WHOLE_TABLE, Verdict

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

log = logging.getLogger(__name__)

CONNECT_MODE = "SPARK_CONNECT_MODE_ENABLED"
GX_QUERY_VIEW = "tmp_view"


def configurations(suite: UserSuite) -> list[ExpectationConfiguration]:
    """The suite as GX's objects. Raises UsageError for an expectation that GX does not accept."""
    known = list_registered_expectation_implementations()
    configured = []
    for name, expectation in suite.expectations.items():
        if expectation.type not in known:
            hint = suggestion(expectation.type, known)
            raise UsageError(f"{suite.path}: unknown expectation {expectation.type!r}. {hint}")
        try:
            configuration = configure(name, expectation)
            configuration.process_suite_parameters(suite.parameters)
            configuration.to_domain_obj()
        except (GreatExpectationsError, ValueError, TypeError, KeyError) as error:
            problem = " ".join(str(error).split())
            raise UsageError(f"{suite.path}: correct the `kwargs` of {name}: {problem}") from None
        configured.append(configuration)
    return configured


def judge(suite: UserSuite, frame: DataFrame, night: date) -> list[Verdict]:
    if not suite.expectations:
        return []
    with _functions_bound_to(frame), _without_query_view(frame, suite):
        engine = SparkDFExecutionEngine(spark=frame.sparkSession, persist=False)
        configured = configurations(suite)
        results = validate(engine, frame, configured, "BASIC")
        # GX asks for many metrics in one query, so one broken expectation fails its neighbours too.
        for name, configuration in zip(suite.expectations, configured, strict=True):
            if error_of(results[name]):
                results |= validate(engine, frame, [configuration], "BASIC")
    return [
        _verdict(night, name, expectation, results[name], frame.columns)
        for name, expectation in suite.expectations.items()
    ]


@contextmanager
def _functions_bound_to(frame: DataFrame) -> Iterator[None]:
    """GX calls `pyspark.sql.functions`, which picks classic or Connect columns by an environment variable."""

    def set_mode(value: str | None) -> None:
        os.environ.pop(CONNECT_MODE, None)
        if value is not None:
            os.environ[CONNECT_MODE] = value

    before = os.environ.get(CONNECT_MODE)
    set_mode("1" if isinstance(frame, ConnectFrame) else None)
    try:
        yield
    finally:
        set_mode(before)


@contextmanager
def _without_query_view(frame: DataFrame, suite: UserSuite) -> Iterator[None]:
    """Drop the view that GX leaves behind after an expectation with a SQL query."""
    try:
        yield
    finally:
        if any(key.endswith("query") for entry in suite.expectations.values() for key in entry.kwargs):
            frame.sparkSession.catalog.dropTempView(GX_QUERY_VIEW)


def _verdict(
    night: date, name: str, expectation: Expectation, result: ExpectationValidationResult, columns: list[str]
) -> Verdict:
    arguments = ", ".join(f"{key}={value!r}" for key, value in expectation.kwargs.items())
    expected = expectation.description or f"{expectation.type}({arguments})"
    observed = None
    if error := error_of(result):
        log.debug("%s could not be evaluated:\n%s", name, error)
        cause = _cause(error, expectation, columns)
        message = f"Error: the expectation could not be evaluated, so the rows were not judged. {cause}"
    else:
        observed, seen = _observation(result)
        advice = "" if result.success else f" {expectation.meta.advice}"
        message = f"{seen}. Expected: {expected.rstrip('.')}.{advice}"
    success = bool(result.success) and not error
    return Verdict(night, name, *WHOLE_TABLE, expectation.meta.severity, success, observed, expected, message)


def _observation(result: ExpectationValidationResult) -> tuple[float | None, str]:
    """Counts and numeric aggregates only: any other observed value may be a row's content."""
    count, value = result.result.get("unexpected_count"), result.result.get("observed_value")
    if count is not None:
        of_total = f" of {total:,}" if (total := result.result.get("element_count")) else ""
        return float(count), f"Unexpected in the night's new rows: {count:,}{of_total}"
    if isinstance(value, Real) and isfinite(value):
        return float(value), f"The night's new rows give {float(value):,.10g}"
    return None, f"The night's new rows {'meet' if result.success else 'do not meet'} the expectation"


def _cause(traceback: str, expectation: Expectation, columns: list[str]) -> str:
    """The kind of error alone, since an engine's own text quotes the values that it choked on."""
    for column in columns_of(expectation):
        if column.lower() not in map(str.lower, columns):
            return f"There is no column {column!r}. {suggestion(column, columns)}"
    kind = re.search(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b(?:: (\[[A-Z_.]+\]))?", traceback, re.MULTILINE)
    raised = " ".join(filter(None, kind.groups())) if kind else "an error"
    return f"It raised {raised}. Check that it suits the column's type and that this engine supports it."
