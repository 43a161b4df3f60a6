"""Three models with operators in them. With `is_plain`, PyTorch's own operations do the same."""

import math

import torch
from torch import nn

import cukiln

DEVICE = cukiln.device().id.replace("gpu", "cuda")

_TAYLOR = """
template <class T>
__global__ void taylor(const T* x, const T* coefficients, T* y, int width, int terms, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const T* own = coefficients + i % width * terms;
    T sum = 0;
    for (int k = terms - 1; k >= 0; --k) sum = own[k] + sum * x[i] / (k + 1);
    y[i] = sum;
}

template <class T>
__global__ void taylor_backward(const T* x, const T* coefficients, const T* grad_y, T* grad_x,
                                T* grad_coefficients, int width, int terms, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int first = i % width * terms;
    T slope = 0, term = 1;
    for (int k = 0; k < terms; ++k) {
        atomicAdd(grad_coefficients + first + k, grad_y[i] * term);
        if (k + 1 < terms) slope += coefficients[first + k + 1] * term;
        term *= x[i] / (k + 1);
    }
    grad_x[i] = grad_y[i] * slope;
}"""

taylor = cukiln.Op(
    "taylor",
    _TAYLOR,
    inputs={"x": "T[..., width]", "coefficients": "T[width, terms]"},
    outputs={"y": "T[..., width]"},
    dtypes=["float32", "float64"],
    scalars={"n": "x.size"},
    backward=cukiln.Op(
        "taylor_backward",
        _TAYLOR,
        inputs={"x": "T[..., width]", "coefficients": "T[width, terms]", "grad_y": "T[..., width]"},
        outputs={"grad_x": "T[..., width]", "grad_coefficients": "T[width, terms]"},
        dtypes=["float32", "float64"],
        scalars={"n": "x.size"},
        zeroed=["grad_coefficients"],
    ),
)

_GATE = """
template <class T> __device__ T sigmoid(T x) { return 1 / (1 + exp(-x)); }

template <class T>
__global__ void gate(const T* audio, const T* condition, T* y, int half, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int a = i + i / half * half, b = a + half;
    y[i] = tanh(audio[a] + condition[a]) * sigmoid(audio[b] + condition[b]);
}

template <class T>
__global__ void gate_backward(const T* audio, const T* condition, const T* grad_y, T* grad_audio,
                              T* grad_condition, int half, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int a = i + i / half * half, b = a + half;
    T t = tanh(audio[a] + condition[a]), s = sigmoid(audio[b] + condition[b]);
    grad_audio[a] = grad_condition[a] = grad_y[i] * (1 - t * t) * s;
    grad_audio[b] = grad_condition[b] = grad_y[i] * t * s * (1 - s);
}"""
_BOTH, _HALF = "T[batch, 2 * channels, length]", "T[batch, channels, length]"
_GATE_RULES = {
    "dtypes": ["float32", "float64"],
    "scalars": {"half": "channels * length", "n": "batch * half"},
    "threads": "n",
}

gate = cukiln.Op(
    "gate",
    _GATE,
    inputs={"audio": _BOTH, "condition": _BOTH},
    outputs={"y": _HALF},
    backward=cukiln.Op(
        "gate_backward",
        _GATE,
        inputs={"audio": _BOTH, "condition": _BOTH, "grad_y": _HALF},
        outputs={"grad_audio": _BOTH, "grad_condition": _BOTH},
        **_GATE_RULES,
    ),
    **_GATE_RULES,
)


def plain_taylor(x, coefficients):
    return sum(own * x**k / math.factorial(k) for k, own in enumerate(coefficients.unbind(1)))


def plain_gate(audio, condition):
    first, second = (audio + condition).chunk(2, dim=1)
    return first.tanh() * second.sigmoid()


class TaylorNetwork(nn.Module):
    """Each hidden unit's activation is a learned Taylor polynomial."""

    def __init__(self, is_plain=False):
        super().__init__()
        self.activate = plain_taylor if is_plain else taylor
        self.layers = nn.ModuleList([nn.Linear(3, 16), nn.Linear(16, 16)])
        self.coefficients = nn.Parameter(torch.randn(2, 16, 5))
        self.head = nn.Linear(16, 2)

    def forward(self, x):
        for layer, coefficients in zip(self.layers, self.coefficients, strict=True):
            x = self.activate(layer(x), coefficients)
        return self.head(x)


class Gelu(nn.Module):
    def forward(self, x):
        return cukiln.ops.gelu(x)


def bert(is_plain=False):
    from transformers import BertConfig, BertModel

    config = BertConfig(
        vocab_size=200,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=64,
        initializer_range=0.3,  # So that GELU's inputs reach beyond the nearly straight part.
    )
    model = BertModel(config)
    if not is_plain:
        for layer in model.encoder.layer:
            layer.intermediate.intermediate_act_fn = Gelu()
    return model


class WaveGlowStack(nn.Module):
    """Dilated, gated convolutions over audio, conditioned on an upsampled mel spectrogram."""

    def __init__(self, is_plain=False, channels=16, depth=3):
        super().__init__()
        self.gate = plain_gate if is_plain else gate
        self.upsample = nn.ConvTranspose1d(80, 80, 4, stride=4)
        self.start = nn.Conv1d(4, channels, 1)
        self.condition = nn.Conv1d(80, 2 * channels * depth, 1)
        self.dilated = nn.ModuleList(
            nn.Conv1d(channels, 2 * channels, 3, dilation=2**i, padding=2**i) for i in range(depth)
        )
        self.mix = nn.ModuleList(nn.Conv1d(channels, 2 * channels, 1) for _ in range(depth))
        self.end = nn.Conv1d(channels, 8, 1)

    def forward(self, mel, audio):
        conditions = self.condition(self.upsample(mel)).chunk(len(self.mix), dim=1)
        audio, total = self.start(audio), 0
        for dilated, mix, condition in zip(self.dilated, self.mix, conditions, strict=True):
            residual, skip = mix(self.gate(dilated(audio), condition)).chunk(2, dim=1)
            audio, total = audio + residual, total + skip
        return self.end(total)
