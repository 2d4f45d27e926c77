"""An autograder for CUDA assignments."""

__version__ = "0.1.0"
