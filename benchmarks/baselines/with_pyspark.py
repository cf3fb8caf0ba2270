"""The job in ordinary PySpark: window functions, a cached join, and pandas for each group's refit.

DELTA_JARS is the class path of Delta Lake.
"""

import os
import sys

import common
import numpy as np
import pandas as pd
from pyspark import cloudpickle
from pyspark.sql import SparkSession

GROUP = ["schema_id", "question_type"]
SETTINGS = {
    "spark.master": "local[*]",
    "spark.driver.memory": "10g",
    "spark.ui.enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}


def latest(spark, given, table, time):
    rows = spark.read.format("delta").load(str(given.inputs / table))
    rank = f"row_number() over (partition by decision_id, question_id order by {time} desc) as rank"
    in_window = rows.where(f"{time} >= '{given.start}' and {time} < '{given.end}'")
    return in_window.selectExpr("*", rank).where("rank = 1").drop("rank")


def scored(decisions, outcomes, cuts):
    kept = ["decision_id", "decided_at", *GROUP, *cuts]
    return (
        decisions.join(outcomes, ["decision_id", "question_id"], "left")
        .selectExpr(*kept, "label", "coalesce(probabilities, map('false', 1 - noul, 'true', noul)) as logged")
        .selectExpr(
            *kept, "map_values(logged) as p", "int(array_position(map_keys(logged), label)) - 1 as truth"
        )
        .selectExpr(
            "*",
            "array_max(p) / aggregate(p, 0d, (sum, x) -> sum + x) as confidence",
            "double(array_position(p, array_max(p)) = truth + 1) as correct",
            "aggregate(p, 1d, (sum, x) -> sum + x * x) - 2 * get(p, truth) as brier",
        )
        .selectExpr(*kept, "if(truth is null, null, p) as p", "truth", "confidence", "correct", "brier")
    )


def bins(spark, answers, cuts):
    pairs = ", ".join(f"'{cut}', {cut}" for cut in cuts)
    query = f"""
        select schema_id, question_type, cut, value, cut = 'all' as whole,
            least(floor(confidence * 10), 9) as bin, count(*) as n_answers, count(truth) as n,
            avg(if(truth is null, null, confidence)) as mean_confidence,
            avg(correct) as accuracy, avg(brier) as brier
        from {{answers}} lateral view explode(map('all', 'all', {pairs})) as cut, value
        group by all
    """
    return spark.sql(query, answers=answers)


def fit(rows):
    if len(rows) < common.MIN_DECISIONS:
        return pd.DataFrame()
    rows = rows.sort_values(["decided_at", "decision_id"])
    return rows[GROUP].head(1).assign(**common.refit(np.stack(rows["p"]), rows["truth"].to_numpy()))


def main():
    given = common.arguments()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    cloudpickle.register_pickle_by_value(common)
    settings = SETTINGS | {"spark.driver.extraClassPath": os.environ["DELTA_JARS"]}
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    cuts = ["question_id", *given.slices]
    decisions = latest(spark, given, "decisions", "decided_at")
    answers = scored(decisions, latest(spark, given, "outcomes", "observed_at"), cuts).cache()
    bins(spark, answers, cuts).write.format("delta").save(str(given.out / "bins"))
    labelled = answers.where("truth is not null").select(*GROUP, "decided_at", "decision_id", "p", "truth")
    columns = "schema_id string, question_type string, temperature double, fitted_ece double"
    labelled.groupBy(GROUP).applyInPandas(fit, columns).write.format("delta").save(str(given.out / "fits"))


if __name__ == "__main__":
    main()
