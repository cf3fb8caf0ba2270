"""Statistics on plain arrays: NumPy and SciPy only."""
