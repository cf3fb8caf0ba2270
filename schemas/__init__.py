"""The declarations of every table, shipped as `nightcal.schemas`."""
