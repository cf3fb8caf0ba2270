"""Data-quality verdicts, made by Great Expectations."""
