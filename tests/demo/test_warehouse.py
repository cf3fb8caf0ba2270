"""The demo replaces what it wrote, and nothing else."""

import pytest
from deltalake import DeltaTable

from nightcal import UsageError
from nightcal.demo import warehouse
from tests.support.lake import NIGHT, Lake, outcome


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_second_build_starts_afresh_and_keeps_the_users_files(tmp_path):
    warehouse.build(tmp_path, NIGHT)
    n_rows = DeltaTable(tmp_path / "lake/decisions").count()
    (tmp_path / "lake/calibration").mkdir()
    (tmp_path / "draft.json").write_text("mine")
    assert "engine: spark" in warehouse.build(tmp_path, NIGHT, "spark").read_text()
    assert DeltaTable(tmp_path / "lake/decisions").count() == n_rows
    assert not (tmp_path / "lake/calibration").exists()
    assert (tmp_path / "draft.json").read_text() == "mine"


@pytest.mark.parametrize("change", ["never the demo's", "config edited", "table appended to"])
def test_what_the_demo_did_not_write_is_left_alone(tmp_path, change):
    if change != "never the demo's":
        warehouse.build(tmp_path, NIGHT)
    if change == "table appended to":
        Lake(tmp_path / "lake").write(outcomes=[outcome(0, "mine")])
    else:
        (tmp_path / "nightcal.yml").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match="--dir"):
        warehouse.build(tmp_path, NIGHT)
    assert contents(tmp_path) == before
