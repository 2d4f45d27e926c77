# How do your three programs use pointers? Say which point to host memory and which to device memory, and what
# would happen if host code followed one of the second kind. Indent your answer by two spaces, below the next line.
pointers: |
