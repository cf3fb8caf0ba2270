"""From input snapshots to the rows of every output table."""
