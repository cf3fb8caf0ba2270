"""From the sums of one schema version and night to its rows in each output table."""
