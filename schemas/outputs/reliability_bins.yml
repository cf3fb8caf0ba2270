description: >-
  The reliability diagram of each row of `metrics`, at the current temperature.
include: [run, version, type, slice, bin]
columns:
  n_answers: {type: bigint, range: [0, .inf], comment: "All answers in the bin, with or without an outcome."}
