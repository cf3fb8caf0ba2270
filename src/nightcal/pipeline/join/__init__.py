"""From input rows to facts: one row per measured answer, with its outcome."""
