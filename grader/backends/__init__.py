"""The two ways to run student code, and the records that they share."""
