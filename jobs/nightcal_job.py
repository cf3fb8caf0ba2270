"""The entry point for spark-submit. It takes the arguments of `nightcal`.

    spark-submit jobs/nightcal_job.py [--allow-blocked] run -c nightcal.yml --night 2026-03-01

With --allow-blocked, a night that is published but blocked exits 0, not 3. A cluster manager would take
the 3 for a crash and compute the night again; the caller reads the verdict from the `runs` table instead.
"""

import sys

from nightcal.cli import main
from nightcal.errors import EXIT_BLOCKED

if __name__ == "__main__":
    allow_blocked = sys.argv[1:2] == ["--allow-blocked"]
    try:
        main(sys.argv[2:] if allow_blocked else sys.argv[1:])
    except SystemExit as stop:
        if not (allow_blocked and stop.code == EXIT_BLOCKED):
            raise
