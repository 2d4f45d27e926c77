"""One file for each check. Each observes the accesses that the runtime carries out."""
