"""A kernel becomes a PyTorch operator, then one node of an ONNX model that any engine can run."""

import torch

import cukiln

source = """
__global__ void swiglu(const float* x, float* y, int width, long long n) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float* pair = x + i / width * 2 * width + i % width;
    y[i] = pair[0] / (1 + expf(-pair[0])) * pair[width];
}"""
inputs, outputs = {"x": "float32[..., 2 * width]"}, {"y": "float32[..., width]"}
swiglu = cukiln.Op("swiglu", source, inputs=inputs, outputs=outputs, scalars={"n": "y.size"})


class FeedForward(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = torch.nn.Linear(16, 128), torch.nn.Linear(64, 16)

    def forward(self, x):
        return self.down(swiglu(self.up(x)))


model, x = FeedForward(), torch.randn(8, 16)
cukiln.engines.export_onnx(model, x, "feed_forward.onnx")
assert cukiln.engines.verify(model, x)
