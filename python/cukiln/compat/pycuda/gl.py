"""Absent, as in PyCUDA's default build."""

raise ImportError(
    "pycuda.gl is not available: cukiln shares no memory with OpenGL. Copy the data through a "
    "NumPy array instead.",
    name="pycuda.gl",
)
