"""The assignment's YAML file: its models, its expressions, and loading it."""
