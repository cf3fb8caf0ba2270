"""Keep a tiny synthetic warehouse as this release writes it: `python -m tests.releases.write`.

Run it once for each release, and never change an earlier release's folder.
"""

import json
from datetime import timedelta
from pathlib import Path

from nightcal import __version__, tables
from tests.support.lake import NIGHT, Lake, decision, outcome, version

SETTINGS = {"min_decisions": 20, "framing": [{"schema_id": "s", "choice": "q", "nouls": ["a", "b"]}]}
NEXT_NIGHT = NIGHT + timedelta(days=1)


def as_json(rows):
    return json.loads(json.dumps(rows, default=str))


def write(folder):
    decisions, outcomes = [decision(400, {"a": 2.0, "b": 0.0})], []
    for i in range(400):
        is_a = i % 8 < 6
        decisions += [
            decision(i, {"a": 0.9, "b": 0.1}),
            *(decision(i, noul=0.5, question_id=q) for q in "ab"),
        ]
        outcomes += [outcome(i, "a" if is_a else "b"), outcome(i, str(is_a), question_id="a")]
    lake = Lake(folder, **SETTINGS)
    lake.write(decisions=decisions, outcomes=outcomes, schema_versions=[version(abstain_threshold=0.7)]).run()
    (lake.output / "_publish.lock").unlink()
    samples = {name: lake.rows(name) for name in tables.outputs()}
    written = {name: {"count": len(rows), "first": as_json(rows[0])} for name, rows in samples.items()}
    (folder / "written.json").write_text(json.dumps(written, indent=1) + "\n")


if __name__ == "__main__":
    write(Path(__file__).parent / __version__)
