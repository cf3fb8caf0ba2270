import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.needs import unavailable

ROOT = Path(__file__).resolve().parents[2]

# Appended to nightcal_settings.py, as a user would edit it.
SETTINGS = """
import json

from airflow.sdk import BaseNotifier


class FileNotifier(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, kind, text):
        super().__init__()
        self.kind, self.text = kind, text

    def notify(self, context):
        with open(os.environ["NOTICES"], "a") as notices:
            print(json.dumps([self.kind, self.text]), file=notices)


ON_FAILURE = [FileNotifier("failure", "{{ ti.task_id }}: {{ exception }}")]
ON_PROPOSALS = [FileNotifier("proposals", "{{ nightcal_summary }}")]
RETRY_DELAY = INPUTS_TIMEOUT = timedelta(0)
"""


def _environment(home):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    return inherited | {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(home / "dags"),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }


class Airflow:
    """The repository's DAGs and jobs, deployed to an Airflow of their own on SQLite."""

    def __init__(self, home, database):
        self.home = home
        for folder in ("dags", "jobs"):
            shutil.copytree(ROOT / folder, home / folder)
        shutil.copy(database, home)
        self.configure(SETTINGS)

    def configure(self, code):
        with (self.home / "dags" / "nightcal_settings.py").open("a") as settings:
            print(code, file=settings)

    def test(self, dag, config, *, fired_at=None, environment=(), **params):
        """Run a DAG. With no `fired_at` it is a manual run, which has no logical date."""
        result, notices = self.home / "result.json", self.home / "notices.jsonl"
        notices.write_text("")
        request = json.dumps({"dag": dag, "fired_at": fired_at, "params": params})
        variables = {"NIGHTCAL_CONFIG": str(config), "NOTICES": str(notices), **dict(environment)}
        process = subprocess.run(
            [sys.executable, Path(__file__).with_name("run_dag.py"), request, result],
            env=_environment(self.home) | variables,
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1200,
        )
        print(process.stdout)
        if process.returncode:
            return SimpleNamespace(state="refused", log=process.stdout)
        sent = [json.loads(line) for line in notices.read_text().splitlines()]
        return SimpleNamespace(
            **json.loads(result.read_text()),
            log=process.stdout,
            failures=[text for kind, text in sent if kind == "failure"],
            announcements=[text for kind, text in sent if kind == "proposals"],
        )


@pytest.fixture(scope="session")
def airflow_database(tmp_path_factory):
    if not find_spec("airflow"):
        unavailable("The DAGs were NOT tested: install the `airflow` extra")
    home = tmp_path_factory.mktemp("airflow")
    subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], env=_environment(home), check=True)
    return home / "airflow.db"


@pytest.fixture
def airflow(tmp_path, airflow_database):
    return Airflow(tmp_path / "airflow", airflow_database)
