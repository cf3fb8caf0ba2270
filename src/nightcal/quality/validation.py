"""Running expectations through GX's validator, which needs no data source, checkpoint or global context."""

from collections.abc import Mapping
from typing import Any

from great_expectations.core import ExpectationValidationResult
from great_expectations.core.batch import Batch
from great_expectations.data_context.data_context.ephemeral_data_context import EphemeralDataContext
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.execution_engine.execution_engine import ExecutionEngine
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
from great_expectations.expectations.metadata_types import FailureSeverity
from great_expectations.validator.validator import Validator

from nightcal.quality.suites import Expectation

Results = dict[str, ExpectationValidationResult]


def private_context() -> EphemeralDataContext:
    """Built directly, since `get_context` would replace the caller's current context."""
    return EphemeralDataContext(
        DataContextConfig(
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        )
    )


def configure(name: str, expectation: Expectation) -> ExpectationConfiguration:
    blocking = expectation.meta.severity == "block"
    return ExpectationConfiguration(
        expectation.type,
        # How much of the data a result holds is decided here, not in a suite.
        {key: value for key, value in expectation.kwargs.items() if key != "result_format"},
        meta={"check": name},
        severity=FailureSeverity.CRITICAL if blocking else FailureSeverity.WARNING,
    )


def validate(
    engine: ExecutionEngine[Any],
    frame: Any,
    configurations: list[ExpectationConfiguration],
    result_format: str,
) -> Results:
    """Each check's result, by name. GX resolves the metrics of all of them as one graph."""
    validator = Validator(engine, data_context=private_context(), batches=[Batch(data=frame)])
    options: Mapping[str, Any] = {"result_format": result_format, "partial_unexpected_count": 0}
    results = validator.graph_validate(configurations, {"result_format": options})
    return {
        result.expectation_config.meta["check"]: result for result in results if result.expectation_config
    }


def error_of(result: ExpectationValidationResult) -> str | None:
    """The traceback of an expectation that could not be evaluated. GX files it alone, or by metric."""
    info = result.exception_info or {}
    reports = [info] if "raised_exception" in info else list(info.values())
    return next(
        (str(report["exception_traceback"]) for report in reports if report["raised_exception"]), None
    )
