"""The command line, as a user's shell sees it."""

import os
import subprocess
import sys


def nightcal_command(*arguments, cwd=None, **environment):
    """Run `nightcal` in a process of its own. Gives its `returncode`, `stdout` and `stderr`."""
    return subprocess.run(
        [sys.executable, "-m", "nightcal", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
