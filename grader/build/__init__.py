"""From source files to PTX, GPU binaries and programs."""
