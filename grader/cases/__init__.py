"""From a spec and a seed to shapes and data."""
