description: One row per answer. Other columns are free, and usable as slices.
key: [decision_id, question_id]
columns:
  decision_id: {type: string, required: true, comment: "One call to the model."}
  question_id: {type: string, comment: "The question within the call. Without the column: `answer`."}
  schema_id: {type: string, required: true, comment: "The schema that fixes the questions."}
  schema_version: {type: int, comment: "Its version. Without the column: 1."}
  decided_at: {type: timestamp, required: true, comment: "When it was decided. A value without a zone is in `timezone`."}
  question_type: {type: string, required: true, comment: "`choice`, `score`, `noul` (yes/no) or `confidence` (only the top answer's score was logged)."}
  probabilities: {type: "map<string,double>", comment: "For choice by option, for score by level (0, 1, ...). Also read from JSON text, or from an array beside `options`."}
  noul: {type: double, comment: "P(true), for type `noul`."}
  confidence: {type: double, comment: "The logged score, read for type `confidence` only."}
  answer: {type: string, comment: "The answer that was given."}
  x_abstain: {type: boolean, comment: "Whether the gateway abstained."}
  options: {type: "array<string>", comment: "The option names, where `probabilities` is an array."}
  answers: {type: string, comment: "In a table with one row per call: its System One answers as JSON, in place of the per-answer columns."}
