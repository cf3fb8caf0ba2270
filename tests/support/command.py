"""The command line, as a user's shell sees it."""

import os
import signal
import subprocess
import sys

import pytest

from nightcal.cli import main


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


def nightcal_in_process(capsys, *arguments):
    """The same without the cost of starting Python, but blind to what engines and loggers write."""
    capsys.readouterr()
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    signal.signal(signal.SIGTERM, handler)
    return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())
