description: >-
  Further reliability diagrams of ready groups: the odd half before and after the refit, and each yes/no
  question's P(true) against how often it was true.
include: [run, version, type, bin]
key: [curve, question_id]
columns:
  curve: {type: string, comment: "`current` or `fitted` (the odd half at that temperature), or `positive_class`."}
  question_id: {type: string, comment: "The question, for `positive_class`; otherwise `all`."}
