"""Runs a submission's cases, judges what came out, and gathers it into a result."""
