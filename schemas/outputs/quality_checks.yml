description: >-
  Every check's verdict. `schema_id` is `all` and `schema_version` 0 for a check on a whole table.
include: [run, version]
key: [check]
columns:
  check: {type: string, comment: "The check's name."}
  severity: {type: string, comment: "`warn`, or `block`: no temperature is proposed while it fails."}
  success: {type: boolean, comment: "Whether it passed."}
  observed: {type: double, comment: "The figure that was judged."}
  expected: {type: string, comment: "The range that passes."}
  message: {type: string, comment: "What was seen, what was expected and what to do."}
