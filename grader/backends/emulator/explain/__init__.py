"""Turns the events of a launch into findings, in the student's own names."""
