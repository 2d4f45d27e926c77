"""The one result model, which every output format reads."""
