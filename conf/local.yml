# nightcal on one machine. Paths are relative to this file; commented settings show a default or an example.
#
#   nightcal load decisions decisions.csv
#   nightcal load outcomes outcomes.csv
#   nightcal run                       # yesterday; for older data, add --night DATE
#   nightcal show

# `embedded` needs no Java. `spark` is Apache Spark with delta-spark.
engine: embedded
# memory_limit: 4g

inputs:
  # One row per answer: decision_id, question_id, schema_id, schema_version, decided_at, question_type,
  # and probabilities (of every option), noul (P(true)) or confidence (P(the answer is right)).
  # `nightcal load` creates the table, or point at a Delta table of yours.
  decisions:
    path: lake/decisions
    # Where your columns have other names, give a SQL expression for each.
    # columns: {decided_at: created_at}
    # where: "env = 'prod'"
    # Needed with schema_versions: are probabilities logged after the temperature (served) or before (raw)?
    # logged: served

  # The true labels: decision_id, question_id, label, observed_at.
  outcomes:
    path: lake/outcomes

  # Each version's temperatures and abstain threshold: schema_id, version, temperature_by_type,
  # abstain_threshold. Without it, a fitted temperature is a factor on the current one, and no version is drafted.
  # schema_versions: {path: lake/schema_versions}

# Gets one Delta table per subfolder.
output:
  path: lake/calibration

# A night takes the decisions of this many calendar days, in this zone.
window_days: 90
timezone: UTC

# Decisions with an outcome that a schema or slice needs before it gets metrics.
min_decisions: 200

# Columns, crossed columns or SQL expressions to cut the metrics by. `question_id` is always a slice.
# slices: [language, [language, channel], {name: long_text, expr: "n_tokens > 500"}]

# Keeps related decisions in one half of the refit, and counts them as one in tests and intervals.
# split_by: conversation_id

# Equal bins of confidence. For your own, replace `bins` with edges: [0, 0.5, 0.7, 0.9, 1].
# bins: 10

# Error rates to certify an abstain threshold for.
# target_errors: [0.01, 0.05]

# What happens to answers under a threshold: the fallback's accuracy, and its cost in model answers.
# cascade: {fallback_accuracy: 0.97, cost_ratio: 100}
