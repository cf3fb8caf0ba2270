from tests.support.command import nightcal_command
from tests.support.lake import NIGHT, Lake, labelled


def test_init_writes_a_config_that_runs(tmp_path):
    folder = tmp_path / "new" / "project"
    assert nightcal_command("init", folder).returncode == 0
    lake = Lake(folder / "lake").write(**labelled({"s": [({"noul": 0.9}, "true")]}))
    done = nightcal_command("run", "--night", NIGHT, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert (lake.row("runs")["engine"], lake.whole()["n"]) == ("embedded", 1)


def test_init_never_overwrites(tmp_path):
    mine = tmp_path / "nightcal.yml"
    mine.write_text("mine")
    for arguments in ([], [mine]):
        done = nightcal_command("init", *arguments, cwd=tmp_path)
        assert (done.returncode, done.stderr.count("\n"), mine.read_text()) == (2, 1, "mine")
