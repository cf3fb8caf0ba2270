import numpy as np
import pyarrow as pa

from tests.report.warehouses import Published
from tests.support.lake import START


def test_a_bad_slice_is_found_and_noise_is_not(lake):
    """Schemas of 8 slices of 250 outcomes: calibrated, evenly overconfident, or with one bad slice."""
    rng, each = np.random.default_rng(0), 2000
    kinds = np.repeat(["calibrated", "overconfident", "planted"], 20)
    schema, team = np.divmod(np.arange(len(kinds) * each), each)
    team %= 8
    stated = rng.beta(6, 1.5, len(team))
    gap = 0.1 * (kinds[schema] == "overconfident") + 0.25 * ((kinds[schema] == "planted") & (team == 3))
    ids = np.arange(len(team)).astype(str)
    decisions = {
        "decision_id": ids,
        "schema_id": np.char.add(kinds[schema], schema.astype(str)),
        "decided_at": pa.repeat(START, len(ids)),
        "question_type": pa.repeat("confidence", len(ids)),
        "confidence": stated,
        "team": team.astype(str),
    }
    outcomes = {"decision_id": ids, "label": (rng.random(len(ids)) < stated - gap).astype(str)}
    lake.settings["slices"] = ["team"]
    lake.write(decisions=pa.table(decisions), outcomes=pa.table(outcomes)).run()

    found = 0
    for version in Published(lake.config_file()).findings().versions:
        ranked = version.slices["confidence"]
        assert len(ranked) == 8
        bad = [own.metrics["slice_value"] for own in ranked if own.bad]
        if version.schema_id.startswith("planted"):
            assert ranked[0].metrics["slice_value"] == "3"
            assert bad in ([], ["3"])
            found += len(bad)
        else:
            assert bad == []
    assert found >= 18
