"""The helpers that PyCUDA shares with PyOpenCL."""
