# Columns that several tables start with. A table names the parts it has under `include`.
run:
  key: [night, window_days]
  columns:
    night: {type: date, comment: "The last day of the window, in the configured zone."}
    window_days: {type: int, comment: "The window's length in days."}
    run_id: {type: string, comment: "The run that wrote this row; see `runs`."}
version:
  key: [schema_id, schema_version]
  columns:
    schema_id: {type: string, comment: "The schema."}
    schema_version: {type: int, comment: "Its version."}
type:
  key: [question_type]
  columns:
    question_type: {type: string, comment: "`choice`, `score`, `noul` or `confidence`; `all` where a table also pools them."}
slice:
  key: [slice_key, slice_value]
  columns:
    slice_key: {type: string, comment: "What the answers are cut by; `all` is the whole."}
    slice_value: {type: string, comment: "The value; `(null)` for none, `(other)` past the 100 commonest, `all` for the whole."}
scale:
  key: [scale]
  columns:
    scale: {type: string, comment: "`current`, or `proposed`: the temperatures that a draft would carry."}
bin:
  key: [bin]
  columns:
    bin: {type: int, comment: "The bin's number, from 0. Empty bins have a row too."}
    lo: {type: double, range: [0, 1], comment: "The bin's lower edge."}
    hi: {type: double, range: [0, 1], comment: "The bin's upper edge."}
    n: {type: bigint, range: [0, .inf], comment: "Answers with an outcome in the bin."}
    confidence: {type: double, range: [0, 1], comment: "Their mean stated probability. Null when empty or not ready."}
    accuracy: {type: double, range: [0, 1], comment: "The share of them that came true. Null when empty or not ready."}
    accuracy_lo: {type: double, range: [0, 1], comment: "Lower end of the 95% interval of `accuracy`."}
    accuracy_hi: {type: double, range: [0, 1], comment: "Upper end of the 95% interval of `accuracy`."}
