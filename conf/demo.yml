# The demo's config. Everything under lake/ is synthetic, and `nightcal demo` replaces it.
engine: embedded

inputs:
  decisions:
    path: lake/decisions
    logged: served
  outcomes:
    path: lake/outcomes
  schema_versions:
    path: lake/schema_versions

output:
  path: lake/calibration

window_days: 30
slices: [language, channel]
protocol_columns: [model]

# What the model leaves goes to a person, who is 97% right at 100 times the cost.
cascade: {fallback_accuracy: 0.97, cost_ratio: 100, error_cost: 500}

# Refund requests are asked about twice: as one choice, and as a yes/no question per option.
framing:
  - {schema_id: refund_review, choice: action, nouls: [should_approve, should_deny, should_escalate]}
