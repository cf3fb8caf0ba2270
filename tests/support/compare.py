"""Comparing published tables."""

import math


def differences(found, expected, tolerance=1e-9):
    """The columns of `expected` in which `found` differs, as (found, expected). Floats may be inexact."""
    return {
        column: (found[column], value)
        for column, value in expected.items()
        if not _same(found[column], value, tolerance)
    }


def assert_same_figures(found, expected, tolerance=1e-9):
    """Two results of `Lake.figures` agree, but for the order in which floats were added."""
    assert found.keys() == expected.keys()
    for table, rows in expected.items():
        assert len(found[table]) == len(rows), f"{table} has {len(found[table])} rows, not {len(rows)}"
        for got, row in zip(found[table], rows, strict=True):
            wrong = differences(got, row, tolerance)
            assert not wrong, f"{table}: {wrong} in {row}"


def _same(found, expected, tolerance):
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=tolerance, abs_tol=tolerance)
    return found == expected
