"""The core figures that each program left, in one form, so that no time is bought with a wrong answer."""

import math

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from benchmarks.warehouses import NIGHT

GROUP = ["schema_id", "question_type"]


def of_nightcal(output):
    def read(table):
        rows = pa.table(DeltaTable(output / table).scan(predicate=f"night = '{NIGHT}'")).to_pandas()
        return rows[rows["question_type"] != "all"].set_index(GROUP)

    metrics = read("metrics").query("slice_key == 'all'")[["n_answers", "n", "accuracy", "ece"]]
    fits = read("proposals")[["fitted_temperature", "fitted_ece"]]
    return metrics.join(fits.rename(columns={"fitted_temperature": "temperature"})).to_dict("index")


def of_baseline(output):
    bins = pq.read_table(output / "bins", filters=[("whole", "=", True)]).to_pandas()
    bins["right"] = bins["n"] * bins["accuracy"]
    bins["gap"] = (bins["n"] * bins["mean_confidence"] - bins["right"]).abs()
    sums = bins.groupby(GROUP)[["n_answers", "n", "right", "gap"]].sum()
    sums = sums.assign(accuracy=sums["right"] / sums["n"], ece=sums["gap"] / sums["n"])
    fits = pd.DataFrame(
        pq.read_table(output / "fits").to_pylist(), columns=[*GROUP, "temperature", "fitted_ece"]
    )
    return sums.join(fits.set_index(GROUP)).to_dict("index")


def disagreement(found, expected):
    """The first figure that differs, or None. Groups too small for a refit are compared by their counts."""
    if found.keys() != expected.keys():
        return f"{len(found)} groups, not {len(expected)}"
    for group, theirs in expected.items():
        allowed = {"n_answers": 0, "n": 0}
        if pd.notna(theirs["temperature"]):
            # Rounding confidence and the temperature can carry a few answers over a bin's edge.
            allowed |= {"accuracy": 1e-9, "ece": 1e-5 + 2 / theirs["n"], "fitted_ece": 5e-4 + 8 / theirs["n"]}
            allowed["temperature"] = 0.001 * theirs["temperature"]
        for name, tolerance in allowed.items():
            if not math.isclose(found[group][name], theirs[name], abs_tol=tolerance):
                return f"{name} of {' '.join(group)} is {found[group][name]:.6g}, not {theirs[name]:.6g}"
    return None
