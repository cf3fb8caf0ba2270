"""What needs attention tonight, a sentence each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from nightcal.report import verdicts
from nightcal.report.findings import Findings, Version
from nightcal.report.published import Row
from nightcal.report.wording import KEPT_BECAUSE, answers, percent, score, slice_name, version_name

# A version that keeps its temperature is still pointed out when its ECE is surely above this.
TOLERATED_ECE = 0.05


class Kind(Enum):
    """The most urgent first."""

    BLOCKED = "Blocked"
    PROPOSAL = "Proposal"
    BAD_SLICE = "Bad slice"
    DRIFT = "Drift"
    NO_FIX = "No fix"
    WARNING = "Warning"
    NOT_READY = "Not ready"


@dataclass(frozen=True)
class Item:
    kind: Kind
    version: Version | None
    """None for the night as a whole."""
    text: str
    """What follows the version's name, with its leading space or colon."""
    weight: float = 0
    """Within a kind, the heaviest comes first."""
    advice: str = ""
    """The rest of a check's message, for where there is room."""

    @property
    def sentence(self) -> str:
        return (version_name(self.version) if self.version else "") + self.text


def by_kind(findings: Findings) -> dict[Kind, list[Item]]:
    items = list(_of_night(findings))
    for version in findings.versions:
        if not version.superseded:
            items += [_of_check(check, version) for check in version.failed_checks]
            items += [*_of_types(version, findings), *of_slices(version)]
    items.sort(key=lambda item: (item.version is not None, -item.weight))
    return {kind: own for kind in Kind if (own := [item for item in items if item.kind is kind])}


def shown_per_kind(attention: dict[Kind, list[Item]]) -> int:
    """About a screenful in all, so that many of one kind do not push the others out of sight."""
    return max(2, 12 // max(len(attention), 1))


def in_order_of_need(findings: Findings, attention: dict[Kind, list[Item]]) -> list[Version]:
    """The versions as they first come up, then the untroubled ones, then the superseded."""
    named = [item.version for items in attention.values() for item in items if item.version]
    others = sorted(findings.versions, key=lambda version: version.superseded)
    return list({version.key: version for version in [*named, *others]}.values())


def check_kind(check: Row) -> Kind:
    if check["severity"] == "block":
        return Kind.BLOCKED
    return Kind.DRIFT if check["check"].endswith("_drift") else Kind.WARNING


def _of_night(findings: Findings) -> Iterator[Item]:
    if findings.run["partial"]:
        yield Item(Kind.WARNING, None, "The night had not ended when it was run, so its figures will change.")
    for night in findings.unfinished_nights:
        yield Item(
            Kind.WARNING, None, f"A later night, {night}, is half published: its run is going or was stopped."
        )
    for check in findings.table_checks:
        yield _of_check(check, None)


def _of_check(check: Row, version: Version | None) -> Item:
    # A message says what was seen, then what was expected and what to do.
    seen, *rest = re.split(r"(?s) (Expected\b(?!.* Expected\b).*)", check["message"])
    traffic = version.whole.metrics["n_answers"] if version and version.whole else 0
    return Item(check_kind(check), version, f": {seen}" if version else seen, traffic, "".join(rest))


def _of_types(version: Version, findings: Findings) -> Iterator[Item]:
    for group in version.types:
        row, metrics = group.proposal, group.metrics
        if group.proposed:
            gain = row["current_ece"] - row["proposed_ece"]
            yield Item(Kind.PROPOSAL, version, f" {verdicts.proposal(group, findings)}", gain)
        elif row["status"] == "keep" and metrics["ece_lo"] > TOLERATED_ECE:
            text = (
                f" is miscalibrated on {answers(group.question_type)} (ECE {score(metrics['ece'])}) "
                f"but keeps its temperature: {KEPT_BECAUSE[row['reason']]}."
            )
            yield Item(Kind.NO_FIX, version, text, metrics["ece_lo"])
    if waiting := [group for group in version.types if group.proposal["status"] == "not_ready"]:
        nearest = min(waiting, key=lambda group: verdicts.lacking(group, findings))
        which = "" if len(waiting) == len(version.types) else f", for {answers(nearest.question_type)},"
        text = f"{which} {verdicts.waiting(nearest, findings)}."
        yield Item(Kind.NOT_READY, version, text, nearest.metrics["n_answers"])


def of_slices(version: Version) -> Iterator[Item]:
    bad = [found for ranked in version.slices.values() for found in ranked if found.bad]
    if not bad:
        return
    worst = max(bad, key=lambda found: found.evidence)
    row = worst.metrics
    n_bad = len({slice_name(found.metrics) for found in bad})
    others = f", the worst of {n_bad:,} bad slices" if n_bad > 1 else ""
    text = (
        f" is miscalibrated where {slice_name(row)}: those {answers(row['question_type'])} claim "
        f"{percent(row['mean_confidence'])} and are right {percent(row['accuracy'])} of the time "
        f"(ECE {score(row['ece'])}, against {score(worst.whole['ece'])} overall){others}."
    )
    yield Item(Kind.BAD_SLICE, version, text, worst.evidence)
