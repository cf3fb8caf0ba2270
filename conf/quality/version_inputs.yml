# What blocks one schema version. A superseded version's checks only warn.
# Columns: schemas/profiles/version_inputs.yml. The `meta` keys are explained in night.yml.
name: version_inputs
expectations:
  - type: expect_column_values_to_be_between
    kwargs: {column: answers_set_aside, max_value: 0.05}
    meta:
      severity: block
      figure: n_set_aside / n_rows
      unit: share
      counted: n_set_aside
      min_rows: 50
      seen: "Answers set aside: {n_set_aside:,} of {n_rows:,}, or {0:.2%}"
      detail: "{set_aside_reasons}"
      advice: >-
        The rest may not stand for the traffic. Look the rows up by their keys in `quarantine`, correct them,
        and run the night again.

  - type: expect_column_values_to_be_between
    kwargs: {column: outcomes_set_aside, max_value: 0.05}
    meta:
      severity: block
      figure: n_outcomes_set_aside / n_outcomes
      unit: share
      counted: n_outcomes_set_aside
      min_rows: 50
      seen: "Outcomes set aside: {n_outcomes_set_aside:,} of {n_outcomes:,}, or {0:.2%}"
      detail: "{outcome_reasons}"
      advice: >-
        Look the rows up by their keys in `quarantine`. Append corrected labels, or translate them under
        `inputs.outcomes.columns`.

  - type: expect_column_values_to_be_between
    kwargs: {column: labels_out_of_schema, max_value: 0.2}
    meta:
      severity: block
      figure: n_out_of_schema / n_labels
      unit: share
      counted: n_out_of_schema
      min_rows: 50
      seen: "Labels that are none of the options: {n_out_of_schema:,} of {n_labels:,}, or {0:.2%}"
      detail: "the commonest: {commonest_labels}"
      advice: >-
        Usually the labels and the options use different words: translate `label` under
        `inputs.outcomes.columns`. If the options really lack these answers, add them to the schema or raise
        the limit.

  - type: expect_column_values_to_be_between
    kwargs: {column: unusable_version, max_value: 0}
    meta:
      severity: block
      figure: n_version_faults
      seen: "Faults in this version's row of `schema_versions`: {0:.0f}"
      detail: "{version_fault}"
      advice: Give the version exactly one row there, with temperatures above 0, and run the night again.
