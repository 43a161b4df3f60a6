"""Operators as PyTorch sees them. Importing these parts registers them."""

from cukiln.engines._torch import batching as batching
from cukiln.engines._torch import gradients as gradients
from cukiln.engines._torch.calls import call as call
