"""The model of `cukiln verify`. It has both built-in operators, and a kernel of its own."""

import torch
from torch.nn import functional

from cukiln import ops
from cukiln._op import Op

_RMS_NORM = Op(
    "rms_norm",
    """
    __global__ void rms_norm(const float* x, float* y, int width, float epsilon) {
        size_t row = size_t(blockIdx.x) * width;
        float squares = 0;
        for (int i = threadIdx.x; i < width; i += 32) squares += x[row + i] * x[row + i];
        for (int step = 16; step > 0; step /= 2) squares += __shfl_xor_sync(~0u, squares, step);
        float scale = rsqrtf(squares / width + epsilon);
        for (int i = threadIdx.x; i < width; i += 32) y[row + i] = x[row + i] * scale;
    }""",
    inputs={"x": "float32[batch, length, width]"},
    outputs={"y": "float32[batch, length, width]"},
    attributes={"epsilon": float},
    grid="batch * length",
    block=32,
)


class Network(torch.nn.Module):  # type: ignore[misc]
    """With `is_plain`, PyTorch's own operations compute the same."""

    WIDTH = 48

    def __init__(self, *, is_plain: bool) -> None:
        super().__init__()
        self.is_plain = is_plain
        self.up = torch.nn.Linear(self.WIDTH, 100, bias=False)
        self.bias = torch.nn.Parameter(torch.randn(100))
        self.down = torch.nn.Linear(100, self.WIDTH)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.is_plain:
            x = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 0.25)
            x = self.down(functional.gelu(self.up(x) + self.bias, approximate="tanh"))
            return functional.gelu(x + 0.5)
        x = _RMS_NORM(x, epsilon=0.25)
        x = self.down(ops.gelu(self.up(x), self.bias, approximate="tanh"))
        return ops.gelu(ops.add_scalar(x, 0.5))
