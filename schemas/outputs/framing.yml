description: >-
  One thing asked two ways, as a choice and as one yes/no question per option: how often the two disagree on
  whether to act. The yes/no form acts when its highest P(true) reaches the threshold.
include: [run, version]
key: [question_id, threshold]
columns:
  question_id: {type: string, comment: "The choice question."}
  threshold: {type: double, range: [0, 1], comment: "The thresholds of `risk_coverage`."}
  n_decisions: {type: bigint, range: [0, .inf], comment: "Decisions that answered the choice and all its yes/no questions."}
  choice_act_rate: {type: double, range: [0, 1], comment: "Share on which the choice acts. Null, like the rest, under `min_decisions`."}
  noul_act_rate: {type: double, range: [0, 1], comment: "Share on which the yes/no form acts."}
  disagreement: {type: double, range: [0, 1], comment: "Share on which only one acts."}
  matched_threshold: {type: double, range: [0, 1], comment: "The threshold at which the yes/no form acts most nearly as often as the choice."}
  matched_act_rate: {type: double, range: [0, 1], comment: "How often it acts there."}
  matched_disagreement: {type: double, range: [0, 1], comment: "Share on which only one acts, at those two thresholds."}
