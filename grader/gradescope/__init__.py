"""The autograder zip: `bundle` makes it, and `run` is what it runs."""
