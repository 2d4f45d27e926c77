loads: 1
essay: The last block may be partly idle.
