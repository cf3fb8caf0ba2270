"""Tests that need something a laptop may lack."""

import os
from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def unavailable(reason):
    """Skip the test; under CI=true fail it, so that a green run means that everything ran."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (required under CI=true)", pytrace=False)
    pytest.skip(reason)
