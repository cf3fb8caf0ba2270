"""Example configs and the quality suites, shipped as `nightcal.conf`."""
