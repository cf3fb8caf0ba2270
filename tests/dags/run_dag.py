"""One `dag.test()` in a process of its own, as Airflow configures itself for good when it is imported.

python run_dag.py REQUEST_JSON RESULT_FILE
"""

import json
import sys
from datetime import datetime
from pathlib import Path

from airflow.dag_processing.dagbag import DagBag
from airflow.models.asset import AssetEvent
from airflow.utils.session import create_session
from sqlalchemy import select

request, result = json.loads(sys.argv[1]), Path(sys.argv[2])
bag = DagBag()
assert not bag.import_errors, bag.import_errors
imported = sorted({"pyspark", "pysail", "delta", "great_expectations"} & sys.modules.keys())

fired_at = request["fired_at"] and datetime.fromisoformat(request["fired_at"])
run = bag.dags[request["dag"]].test(logical_date=fired_at, run_conf=request["params"])

with create_session() as session:
    tasks = run.get_task_instances(session=session)
    events = session.scalars(select(AssetEvent).where(AssetEvent.source_run_id == run.run_id))
    outcome = {
        "dags": sorted(bag.dags),
        "imported_by_parsing": imported,
        "state": run.state,
        "states": {task.task_id: task.state for task in tasks},
        "tries": {task.task_id: task.try_number for task in tasks},
        "assets": sorted(event.name for event in events),
    }
result.write_text(json.dumps(outcome))
