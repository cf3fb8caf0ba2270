from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from nightcal.formats.times import INSTANT, instants


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


IN_PARIS = {
    "2026-01-05T10:00:00Z": utc(2026, 1, 5, 10),
    "2026-01-05 10:00:00.25+02:00": utc(2026, 1, 5, 8, 0, 0, 250_000),
    "2026-01-05 10:00:00 -0130": utc(2026, 1, 5, 11, 30),
    "2026-01-05 10:00:00+00": utc(2026, 1, 5, 10),
    " 2026-01-05t10:00:00.123456789z ": utc(2026, 1, 5, 10, 0, 0, 123_456),
    "2026-01-05 10:00:00 UTC": utc(2026, 1, 5, 10),
    "20260105T100000Z": utc(2026, 1, 5, 10),
    "2026-07-05T10:00": utc(2026, 7, 5, 8),
    "2024-02-29": utc(2024, 2, 28, 23),
    "2026-03-29 02:30:00": utc(2026, 3, 29, 1),  # skipped by the clock change
    "2026-10-25 02:30:00": utc(2026, 10, 25, 0, 30),  # repeated by it
    **dict.fromkeys(["2026-02-29", "2100-02-29", "2026-04-31", "2026-01-05 25:00", "05/01/2026", "", None]),
}


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])
def test_text_is_read_value_by_value(kind):
    texts = pa.array(["padding", *IN_PARIS], kind).slice(1)
    assert instants(texts, "Europe/Paris").to_pylist() == list(IN_PARIS.values())


def test_every_calendar_day_is_read_and_no_other():
    days = [(y, m, d) for y in (1900, 2000, 2023, 2024) for m in range(14) for d in range(33)]
    read = instants(pa.array([f"{y}-{m:02}-{d:02}" for y, m, d in days]), "UTC").to_pylist()
    assert sum(instant is not None for instant in read) == 365 + 366 + 365 + 366
    assert all(instant == utc(*day) for day, instant in zip(days, read, strict=True) if instant)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([utc(2026, 1, 5, 10)], pa.timestamp("ns", "Asia/Tokyo")), utc(2026, 1, 5, 10)),
        (pa.array([datetime(2026, 1, 5, 10)], pa.timestamp("s")), utc(2026, 1, 5, 9)),
        (pa.array([date(2026, 1, 5)]), utc(2026, 1, 4, 23)),
        (pa.array(["2026-01-05"]).dictionary_encode(), utc(2026, 1, 4, 23)),
        (pa.array([1.5]), None),
    ],
)
def test_typed_values(values, expected):
    read = instants(values, "Europe/Paris")
    assert (read.type, read.to_pylist()) == (INSTANT, [expected])
