"""A whole process's wall time, and the peak memory of it and all its descendants."""

import os
import subprocess
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

_SAMPLE_SECONDS = 0.1


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int
    """The largest sum of resident memory seen. Pages that processes share count once for each."""
    exit_code: int


def warm(folder):
    """Read every file, so that whichever command comes first does not pay for the disk."""
    for file in folder.rglob("*.parquet"):
        file.read_bytes()


def measure(command, folder, environment):
    """Run `command` in `folder`, where its `stdout` and `stderr` are kept."""
    samples, ended = [0], threading.Event()
    with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        started = time.perf_counter()
        process = psutil.Popen(
            command,
            cwd=folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )

    def watch():
        while not ended.wait(_SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(map(_resident, [process, *process.children(recursive=True)])))

    threading.Thread(target=watch, daemon=True).start()
    exit_code = process.wait()
    seconds = time.perf_counter() - started
    ended.set()
    return Timing(seconds, max(samples), int(exit_code))


def _resident(process):
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss
    return 0
