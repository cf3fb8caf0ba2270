"""Findings in the shape of the gateway's admin endpoint."""

from typing import Any

from nightcal.report.findings import Findings, Group, Version
from nightcal.report.published import Row, pick


def admin_json(findings: Findings) -> Any:
    """One object when a schema was asked for, else a list with one per schema version."""
    objects = [_version(version, findings.run) for version in findings.versions]
    return objects if findings.schema_id is None else objects[0]


def _version(version: Version, run: Row) -> Row:
    whole = version.whole.metrics if version.whole else {}
    return {
        "schema_id": version.schema_id,
        "version": version.number,
        "window_days": run["window_days"],
        "n_decisions": whole.get("n_decisions", 0),
        "n_with_outcome": whole.get("n_with_outcome", 0),
        "min_required": run["min_decisions"],
        "ready": whole.get("ready", False),
        "abstain_rate": whole.get("abstain_rate"),
        "by_type": {group.question_type: _type(group) for group in version.types},
    }


def _type(group: Group) -> Row:
    return {
        **pick(group.metrics, "n", "accuracy", "brier", "ece"),
        "bins": [pick(row, "lo", "hi", "n", "confidence", "accuracy") for row in group.bins],
        **pick(group.proposal, "current_temperature", "proposed_temperature", "proposed_ece", "status"),
    }
