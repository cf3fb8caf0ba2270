"""Each week: compact and vacuum the output tables."""

import nightcal_settings as settings
from airflow.sdk import dag
from nightcal_tasks import DAG_OPTIONS, cron, job


@dag(schedule=cron(settings.MAINTENANCE_SCHEDULE), doc_md=__doc__, **DAG_OPTIONS)
def nightcal_maintenance() -> None:
    job("maintain", ["maintain"], settings.JOB_TIMEOUT)


nightcal_maintenance()
