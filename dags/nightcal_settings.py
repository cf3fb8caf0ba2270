"""What the nightcal DAGs need to know about your site. This is the one file to edit."""

import os
from datetime import timedelta
from pathlib import Path

# nightcal.yml, as Airflow's DAG processor and workers see it.
CONFIG = Path(os.environ.get("NIGHTCAL_CONFIG", Path(__file__).with_name("nightcal.yml"))).absolute()

JOB = Path(__file__).resolve().parents[1] / "jobs" / "nightcal_job.py"

# A folder on the worker that gets each night's HTML report. None: no report.
REPORTS = os.environ.get("NIGHTCAL_REPORTS")

# Cron expressions, in the config's time zone.
NIGHTLY_SCHEDULE = "0 2 * * *"
MAINTENANCE_SCHEDULE = "0 14 * * 0"

# Arguments for SparkSubmitOperator, such as executor_memory or conf. Airflow shows them: no secrets here.
SPARK_SUBMIT = {"conn_id": "spark_default"}

# nightcal.yml as the Spark driver sees it, which differs when the driver runs on the cluster.
DRIVER_CONFIG = CONFIG

# Airflow notifiers, or functions of the task's context.
ON_FAILURE = []
ON_PROPOSALS = []

# The wait before a retry doubles each time.
RETRIES = 2
RETRY_DELAY = timedelta(minutes=5)

# False if whole days pass without a decision, such as weekends.
WAIT_FOR_INPUTS = True

INPUTS_TIMEOUT = timedelta(hours=12)
JOB_TIMEOUT = timedelta(hours=3)
BACKFILL_TIMEOUT = timedelta(hours=24)
