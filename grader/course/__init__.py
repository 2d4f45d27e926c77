"""Grades a whole class: from the platform's download to the gradebook."""
