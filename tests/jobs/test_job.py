import subprocess
import sys
from pathlib import Path

import pytest

from tests.dags.traffic import broken
from tests.support.lake import NIGHT

JOB = Path(__file__).resolve().parents[2] / "jobs" / "nightcal_job.py"


@pytest.mark.parametrize(("options", "exit_code"), [([], 3), (["--allow-blocked"], 0)])
def test_a_blocked_night_exits_3_unless_allowed(lake, options, exit_code):
    config = lake.write(**broken("bad"), outcomes=[]).config_file()

    job = subprocess.run([sys.executable, JOB, *options, "run", "--night", str(NIGHT), "--config", config])

    assert job.returncode == exit_code
    assert lake.row("runs")["blocked"]
