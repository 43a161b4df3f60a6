"""Small operators with one awkward feature each, and what the tests of PyTorch share."""

import torch

import cukiln

DEVICE = cukiln.device().id.replace("gpu", "cuda")
_REALS = ["float32", "float64"]


def random(*shape, dtype=torch.float32, requires_grad=False):
    return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=requires_grad)


def each(name, parameters, statement, **rules):
    """An operator whose kernel runs a statement for each element of `x`."""
    source = f"""
        template <class T> __global__ void {name}({parameters}, int n) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) {{ {statement}; }}
        }}"""
    return cukiln.Op(name, source, dtypes=_REALS, scalars={"n": "x.size"}, threads="n", **rules)


def alike(*names):
    return dict.fromkeys(names, "T[...]")


# Its backward operator has one of its own.
cube = each(
    "cube",
    "const T* x, T* y",
    "y[i] = x[i] * x[i] * x[i]",
    inputs=alike("x"),
    outputs=alike("y"),
    backward=each(
        "cube_backward",
        "const T* x, const T* grad_y, T* grad_x",
        "grad_x[i] = 3 * x[i] * x[i] * grad_y[i]",
        inputs=alike("x", "grad_y"),
        outputs=alike("grad_x"),
        backward=each(
            "cube_backward_backward",
            "const T* x, const T* grad_y, const T* grad_grad_x, T* grad_x, T* grad_grad_y",
            "grad_x[i] = 6 * x[i] * grad_y[i] * grad_grad_x[i];"
            "grad_grad_y[i] = 3 * x[i] * x[i] * grad_grad_x[i]",
            inputs=alike("x", "grad_y", "grad_grad_x"),
            outputs=alike("grad_x", "grad_grad_y"),
        ),
    ),
)

# Outputs of two dtypes, and one whose gradient the backward operator does not take.
waves = each(
    "waves",
    "const T* x, T* sine, T* cosine, T* twice, long long* sign",
    "sine[i] = sin(x[i]); cosine[i] = cos(x[i]); twice[i] = 2 * x[i]; sign[i] = x[i] < 0 ? -1 : 1",
    inputs=alike("x"),
    outputs={**alike("sine", "cosine", "twice"), "sign": "int64[...]"},
    backward=each(
        "waves_backward",
        "const T* x, const T* grad_sine, const T* grad_cosine, T* grad_x",
        "grad_x[i] = grad_sine[i] * cos(x[i]) - grad_cosine[i] * sin(x[i])",
        inputs=alike("x", "grad_sine", "grad_cosine"),
        outputs=alike("grad_x"),
    ),
)

# An attribute of each type, of which one decides the shape. It has no backward operator.
repeat = each(
    "repeat",
    "const T* x, T* y, int times, bool negate, double gain",
    "for (int k = 0; k < times; ++k) y[i * times + k] = (negate ? -gain : gain) * x[i]",
    inputs={"x": "T[..., width]"},
    outputs={"y": "T[..., width * times]"},
    attributes={"gain": 1.0, "times": int, "negate": False},
)


def plain_repeat(x, times, gain=1.0, negate=False):
    return x.repeat_interleave(times, dim=-1) * (-gain if negate else gain)
