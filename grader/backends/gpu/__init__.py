"""Runs kernels on a real GPU, through PyCUDA."""
