"""A synthetic warehouse to try nightcal on."""
