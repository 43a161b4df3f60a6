"""Absent, since no current CUDA can run it."""

raise ImportError(
    "pycuda.sparse is not available: its solver and products need texture references, which CUDA "
    "12 removed. Use cupyx.scipy.sparse or torch.sparse instead.",
    name="pycuda.sparse",
)
