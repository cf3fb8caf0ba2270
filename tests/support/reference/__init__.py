"""What a night means, written again in plain Python: row by row, slow, and with no code from nightcal."""
