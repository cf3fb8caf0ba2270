"""From facts to sums that merge."""
