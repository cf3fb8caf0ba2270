"""The work that Spark is asked to do does not grow with the number of schemas or slices."""

from tests.support.lake import Lake, labelled


def count_jobs(folder, spark, n_schemas, slices):
    answers = [
        ({"probabilities": {"a": 0.9, "b": 0.1}, "x": i % 7, "y": i % 3}, "aaab"[i % 4]) for i in range(2400)
    ]
    cases = {f"s{n}": answers[n * 2400 // n_schemas : (n + 1) * 2400 // n_schemas] for n in range(n_schemas)}
    lake = Lake(folder, spark, min_decisions=5, slices=slices).write(**labelled(cases))
    context = spark.sparkContext

    # Job ids count up, so two markers also count the jobs that other threads start.
    def next_job_id():
        context.setJobGroup(str(folder), "marker")
        context.parallelize([0], 1).count()
        context.setLocalProperty("spark.jobGroup.id", None)
        return max(context.statusTracker().getJobIdsForGroup(str(folder)))

    before = next_job_id()
    lake.run()
    assert len(lake.rows("proposals")) == n_schemas
    return next_job_id() - before - 1


def test_the_number_of_jobs_depends_on_neither_schemas_nor_slices(tmp_path, spark):
    few = count_jobs(tmp_path / "few", spark, 2, [])
    many = count_jobs(tmp_path / "many", spark, 120, ["x", "y", ["x", "y"], {"name": "z", "expr": "x > y"}])
    assert few == many > 0
