"""The floor: decode the window's rows of the columns that any program needs, with Arrow, and do nothing."""

from datetime import UTC, datetime

import pyarrow.dataset as ds
from common import arguments
from deltalake import DeltaTable

KEY = ["decision_id", "question_id"]
ANSWER = ["schema_id", "schema_version", "question_type", "probabilities", "noul"]


def read(folder, time, columns, start, end):
    files = ds.dataset(DeltaTable(folder).file_uris())
    batches = files.to_batches([*KEY, time, *columns], (ds.field(time) >= start) & (ds.field(time) < end))
    return sum(map(len, batches))


def main():
    given = arguments()
    window = [datetime.fromisoformat(day).replace(tzinfo=UTC) for day in (given.start, given.end)]
    print(read(given.inputs / "decisions", "decided_at", [*ANSWER, *given.slices], *window), "answers")
    print(read(given.inputs / "outcomes", "observed_at", ["label"], *window), "outcomes")


if __name__ == "__main__":
    main()
