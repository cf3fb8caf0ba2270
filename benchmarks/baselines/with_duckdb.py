"""The fastest alternative on one machine: DuckDB over the tables' Parquet files, then SciPy."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from common import MIN_DECISIONS, arguments, refit
from deltalake import DeltaTable

JOIN = """
create table answers as
with latest_decisions as (
    select decision_id, decided_at, schema_id, question_type, {cuts},
        if(noul is null, map_keys(probabilities), ['false', 'true']) as options,
        if(noul is null, map_values(probabilities), [1 - noul, noul]) as p
    from read_parquet($decisions)
    where decided_at >= '{start}' and decided_at < '{end}'
    qualify 1 = row_number() over (partition by decision_id, question_id order by decided_at desc)
), latest_outcomes as (
    select decision_id, question_id, label
    from read_parquet($outcomes)
    where observed_at >= '{start}' and observed_at < '{end}'
    qualify 1 = row_number() over (partition by decision_id, question_id order by observed_at desc)
)
select * exclude (options, p, label),
    list_position(options, label) - 1 as truth,
    if(label is not null, p, null) as labelled_p,
    list_max(p) / list_sum(p) as confidence,
    (list_position(p, list_max(p)) = truth + 1)::double as correct,
    list_sum([x * x for x in p]) - 2 * p[truth + 1] + 1 as brier
from latest_decisions left join latest_outcomes using (decision_id, question_id)
"""
BINS = """
select schema_id, question_type, {cuts}, coalesce({cuts}) is null as whole,
    least(floor(confidence * 10), 9) as bin, count(*) as n_answers, count(truth) as n,
    avg(confidence) filter (truth is not null) as mean_confidence,
    avg(correct) as accuracy, avg(brier) as brier
from answers
group by schema_id, question_type, bin, grouping sets ((), {cuts})
"""
LABELLED = """
select schema_id, question_type, labelled_p, truth from answers
where truth is not null and schema_id in $schemas
order by schema_id, question_type, decided_at, decision_id
"""
QUERIES = 12


def fits(database):
    """Fetches a few schemas at a time: a query each is slow for thousands, and one for all is large."""
    schemas = [name for (name,) in database.sql("select distinct schema_id from answers").fetchall()]
    for first in range(min(QUERIES, len(schemas))):
        rows = database.sql(LABELLED, params={"schemas": schemas[first::QUERIES]}).to_arrow_table()
        sizes = rows.group_by(["schema_id", "question_type"], use_threads=False).aggregate(
            [([], "count_all")]
        )
        start = 0
        for group in sizes.sort_by([("schema_id", "ascending"), ("question_type", "ascending")]).to_pylist():
            own = rows.slice(start, group.pop("count_all"))
            start += len(own)
            if len(own) >= MIN_DECISIONS:
                probabilities = own["labelled_p"].combine_chunks().flatten().to_numpy().reshape(len(own), -1)
                yield group | refit(probabilities, own["truth"].to_numpy())


def main():
    given = arguments()
    cuts = ", ".join(["question_id", *given.slices])
    database = duckdb.connect(config={"temp_directory": str(given.out / "spill")})
    database.sql("set timezone = 'UTC'")
    files = {name: DeltaTable(given.inputs / name).file_uris() for name in ("decisions", "outcomes")}
    database.execute(JOIN.format(cuts=cuts, start=given.start, end=given.end), files)
    database.sql(BINS.format(cuts=cuts)).to_parquet(str(given.out / "bins"))
    pq.write_table(pa.Table.from_pylist(list(fits(database))), given.out / "fits")


if __name__ == "__main__":
    main()
