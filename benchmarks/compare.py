"""Time whole processes side by side, and print a Markdown table. Run it on an otherwise idle machine.

    python -m benchmarks.compare --sizes 10k 3M --cases run duckdb pyspark floor --engines embedded spark

Every run of nightcal starts with an empty output, and a backfill covers 30 nights. The exit code is 1 when a
command fails or its answers disagree.
"""

import os
import platform
import sys
import tempfile
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from itertools import product
from pathlib import Path
from statistics import median

import psutil

from benchmarks import stopwatch
from benchmarks.cases import CASES, ON_EACH_ENGINE, Bench
from benchmarks.warehouses import SHAPES

HEADER = """
| shape | answers | case | seconds | against the first | peak GB | results |
|---|--:|---|--:|--:|--:|---|"""


def size(text):
    return int(float(text.replace("k", "e3").replace("M", "e6")))


def arguments():
    shapes = "shapes:\n" + "\n".join(f"  {name:20}{shape.about}" for name, shape in SHAPES.items())
    parser = ArgumentParser(description=__doc__, epilog=shapes, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", type=size, default=[10_000], help="Answers, such as 10k or 3M.")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["standard"], metavar="SHAPE")
    parser.add_argument(
        "--cases", nargs="+", choices=CASES, default=CASES, metavar="CASE", help=", ".join(CASES)
    )
    parser.add_argument("--engines", nargs="+", choices=["embedded", "spark"], default=["embedded"])
    parser.add_argument(
        "--repeat", type=int, default=1, help="The median time and the highest peak are shown."
    )
    parser.add_argument("--memory-limit", help="nightcal's `memory_limit`, such as 4g.")
    parser.add_argument(
        "--cache", type=Path, default=Path("build/benchmarks"), help="Keeps the generated data."
    )
    parser.add_argument("--prepare", action="store_true", help="Generate the warehouses, and time nothing.")
    return parser.parse_args()


def attempt(bench, case, engine):
    """One timing, and what came of checking its answers."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as name:
        folder = Path(name)
        trial = CASES[case](bench, folder, engine)
        stopwatch.warm(bench.inputs)
        timing = stopwatch.measure(list(map(str, trial.command)), folder, trial.environment)
        if timing.exit_code:
            print((folder / "stderr").read_text("utf-8")[-2000:], file=sys.stderr)
            return timing, f"FAILED with exit code {timing.exit_code}"
        return timing, trial.check()


def is_fault(verdict):
    return verdict.startswith(("FAILED", "WRONG"))


def compare(bench, given):
    """Prints a row per case, and yields each one's verdict."""
    first = None
    for case in given.cases:
        for engine in given.engines if case in ON_EACH_ENGINE else [None]:
            timings, verdicts = zip(*(attempt(bench, case, engine) for _ in range(given.repeat)), strict=True)
            seconds = median(timing.seconds for timing in timings)
            peak = max(timing.peak_bytes for timing in timings) / 1e9
            first, verdict = first or seconds, max(verdicts, key=is_fault)
            name = f"{case}, {engine}" if engine else case
            figures = f"{seconds:.2f} | {seconds / first:.2f}× | {peak:.2f}"
            print(f"| {bench.shape} | {bench.answers:,} | {name} | {figures} | {verdict} |", flush=True)
            yield verdict


def main():
    given = arguments()
    cache = given.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    memory = psutil.virtual_memory().total / 1e9
    print(
        f"{os.cpu_count()} cores, {memory:.0f} GB, {platform.machine()}, Python {platform.python_version()}"
    )
    print(HEADER)
    verdicts = []
    for shape, answers in product(given.shapes, given.sizes):
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            bench = Bench(shape, answers, cache, Path(scratch), given.memory_limit)
            if given.prepare:
                print(bench.inputs, file=sys.stderr)
            else:
                verdicts += compare(bench, given)
    sys.exit(any(map(is_fault, verdicts)))


if __name__ == "__main__":
    main()
