"""Engines, input snapshots and the output tables."""
