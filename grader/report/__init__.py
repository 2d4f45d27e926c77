"""Every output format. They read the result and change nothing in it."""
