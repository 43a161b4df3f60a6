"""Arithmetic in kernels, against NumPy and Python's exact numbers."""

import math
from fractions import Fraction

import numpy as np
import pytest

import cukiln

C_TYPES = {
    "int8": "signed char",
    "uint8": "unsigned char",
    "int16": "short",
    "uint16": "unsigned short",
    "int32": "int",
    "uint32": "unsigned",
    "int64": "long long",
    "uint64": "unsigned long long",
    "float32": "float",
    "float64": "double",
}


def evaluate(expressions, *inputs, result=None, prelude="", options=()):
    """Maps each expression in `a`, `b` and `c` to its values, all computed by one kernel."""
    dtype, count = inputs[0].dtype, inputs[0].size
    out = np.zeros((len(expressions), count), result or dtype)
    loads = "".join(f"T {'abc'[n]} = in[{n * count} + i];" for n in range(len(inputs)))
    stores = "".join(f"out[{n * count} + i] = {text};\n" for n, text in enumerate(expressions))
    source = f"""{prelude}
    using T = {C_TYPES[dtype.name]};
    __global__ void k(const T* in, {C_TYPES[out.dtype.name]}* out) {{
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= {count}) return;
        {loads} {stores}
    }}"""
    cukiln.compile(source, options=list(options))["k"][count // 128 + 1, 128](np.stack(inputs), out)
    return dict(zip(expressions, out, strict=True))


def check_integers(cases, *inputs, prelude=""):
    """Each case is a function of Python integers, whose result wraps into the inputs' type."""
    modulus = 1 << 8 * inputs[0].itemsize
    rows = list(zip(*(column.tolist() for column in inputs), strict=True))
    for text, values in evaluate(cases, *inputs, prelude=prelude).items():
        expected = [cases[text](*row) % modulus for row in rows]
        assert [value % modulus for value in values.tolist()] == expected, text


def check_floats(cases, *inputs, ulps=0, **keywords):
    for text, values in evaluate(cases, *inputs, **keywords).items():
        expected = np.asarray(cases[text]).astype(values.dtype)
        tolerance = ulps * np.finfo(values.dtype).eps
        np.testing.assert_allclose(values, expected, rtol=tolerance, atol=0, err_msg=text)


def integer_pairs(dtype):
    """Every pair of edge values, then random pairs of all magnitudes."""
    limits, rng = np.iinfo(dtype), np.random.default_rng(3)
    edges = np.array([0, 1, 2, 7, limits.max - 1, limits.max, limits.min], dtype)
    edges = np.append(edges, ~edges[:1])
    random = rng.integers(limits.min, limits.max, (2, 300), dtype)
    random >>= rng.integers(0, limits.bits, random.shape, dtype)
    return np.hstack([np.reshape(np.meshgrid(edges, edges), (2, -1)), random])


def quotient(a, b):
    return math.trunc(Fraction(a, b))


@pytest.mark.parametrize("dtype", [name for name in C_TYPES if "int" in name])
def test_integer_operators(dtype):
    bits = np.iinfo(dtype).bits
    cases = {
        "U(a) + U(b)": lambda a, b: a + b,
        "U(a) - U(b)": lambda a, b: a - b,
        "U(a) * U(b) + 3": lambda a, b: a * b + 3,
        "b == 0 || b == T(-1) ? 0 : a / b": lambda a, b: (
            0 if b in (0, -1, 2**bits - 1) else quotient(a, b)
        ),
        "b == 0 || b == T(-1) ? 0 : a % b": lambda a, b: (
            0 if b in (0, -1, 2**bits - 1) else a - b * quotient(a, b)
        ),
        "a / 7": lambda a, _: quotient(a, 7),
        "(a & b) ^ (~a | 5)": lambda a, b: (a & b) ^ (~a | 5),
        f"U(a) << (b & {bits - 1})": lambda a, b: a << b % bits,
        f"a >> (b & {bits - 1})": lambda a, b: a >> b % bits,
        "a < b ? a : b": min,
        "a > b ? a : b": max,
        "(a <= b) + 2 * (a == b) + 4 * (a >= 7)": lambda a, b: (
            (a <= b) + 2 * (a == b) + 4 * (a >= 7)
        ),
    }
    unsigned = "unsigned long long" if bits == 64 else "unsigned"
    check_integers(cases, *integer_pairs(dtype), prelude=f"using U = {unsigned};")


def test_integer_intrinsics():
    def signed(value, bits=32):
        return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)

    def byte(value, index):
        return value >> 8 * index & 255

    cases = {
        "__popc(a)": lambda a, _: a.bit_count(),
        "__clz(a)": lambda a, _: 32 - a.bit_length(),
        "__clzll(a)": lambda a, _: 64 - a.bit_length(),
        "__ffs(a)": lambda a, _: (a & -a).bit_length(),
        "__brev(a)": lambda a, _: int(f"{a:032b}"[::-1], 2),
        "__umulhi(a, b)": lambda a, b: a * b >> 32,
        "__mulhi(a, b)": lambda a, b: signed(a) * signed(b) >> 32,
        "__mul24(a, b)": lambda a, b: signed(a, 24) * signed(b, 24),
        "__usad(a, b, 1)": lambda a, b: abs(a - b) + 1,
        "__funnelshift_l(a, b, b)": lambda a, b: (b << 32 | a) << b % 32 >> 32,
        "__funnelshift_rc(a, b, b)": lambda a, b: (b << 32 | a) >> min(b, 32),
        "__byte_perm(a, b, b)": lambda a, b: sum(
            byte(b << 32 | a, b >> 4 * i & 7) << 8 * i for i in range(4)
        ),
        "__dp4a(int(a), int(b), 1)": lambda a, b: (
            1 + sum(signed(byte(a, i), 8) * signed(byte(b, i), 8) for i in range(4))
        ),
        "__vabsdiffu4(a, b)": lambda a, b: sum(
            abs(byte(a, i) - byte(b, i)) << 8 * i for i in range(4)
        ),
        "__vsadu4(a, b)": lambda a, b: sum(abs(byte(a, i) - byte(b, i)) for i in range(4)),
        "__vaddus4(a, b)": lambda a, b: sum(
            min(byte(a, i) + byte(b, i), 255) << 8 * i for i in range(4)
        ),
    }
    check_integers(cases, *integer_pairs("uint32"))


def test_128_bit_integers():
    cases = {
        "(wide(a, b) + wide(b, a)) >> 64": lambda a, b: (a << 64 | b) + (b << 64 | a) >> 64,
        "(wide(a, b) - wide(b, a)) >> 64": lambda a, b: (a << 64 | b) - (b << 64 | a) >> 64,
        "wide(a, b) * wide(b, a) >> 64": lambda a, b: (a << 64 | b) * (b << 64 | a) >> 64,
        "wide(a, b) / (b | 1)": lambda a, b: (a << 64 | b) // (b | 1),
        "wide(a, b) % (a | 1)": lambda a, b: (a << 64 | b) % (a | 1),
    }
    prelude = (
        "__device__ auto wide(unsigned __int128 a, unsigned long long b) { return a << 64 | b; }"
    )
    for text, values in evaluate(
        cases, *(pairs := integer_pairs("uint64")), prelude=prelude, options=["--device-int128"]
    ).items():
        assert values.tolist() == [cases[text](a, b) % 2**64 for a, b in pairs.T.tolist()], text


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_basic_arithmetic_is_exact_on_special_values(dtype):
    limits = np.finfo(dtype)
    edges = [0, -0.0, 1, -2.5, 3.5, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
    a, b = np.reshape(np.meshgrid(edges, edges), (2, -1)).astype(dtype)
    with np.errstate(all="ignore"):
        cases = {
            "a + b": a + b,
            "a * b": a * b,
            "a / b": a / b,
            "sqrt(a)": np.sqrt(a),
            "fmin(a, b)": np.fmin(a, b),
            "fmax(a, b)": np.fmax(a, b),
            "fmod(a, b)": np.fmod(a, b),
            "copysign(T(1), b)": np.copysign(1, b),
            "floor(a)": np.floor(a),
            "ceil(a)": np.ceil(a),
            "trunc(a)": np.trunc(a),
            "rint(a)": np.rint(a),
            "a < b": a < b,
            "!(a >= b)": ~(a >= b),
            "a != b": a != b,
            "isfinite(a)": np.isfinite(a),
            "isnan(a)": np.isnan(a),
        }
    check_floats(cases, a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_maths_functions(dtype):
    a, b = np.random.default_rng(4).uniform(0.01, 0.99, (2, 500)).astype(dtype)
    x, y = a.astype(float), b.astype(float)
    names = "sin cos tan asin acos atan sinh cosh tanh asinh atanh exp expm1 log log2 log10 log1p"
    cases = {
        f"{name}(a)": np.vectorize(getattr(math, name))(x)
        for name in [*names.split(), "erf", "erfc"]
    }
    cases |= {
        "sin(a * 1073741824)": np.sin(x * 2**30),
        "exp(a * -64)": np.exp(x * -64),
        "pow(a, b * 16)": x ** (y * 16),
        "atan2(a, -b)": np.arctan2(x, -y),
        "hypot(a, b)": np.hypot(x, y),
        "cbrt(a)": np.cbrt(x),
        "rsqrt(a)": 1 / np.sqrt(x),
        "tgamma(a * 8)": np.vectorize(math.gamma)(x * 8),
    }
    check_floats(cases, a, b, ulps=16)


def test_fast_maths():
    a = np.random.default_rng(5).uniform(0.2, 0.8, 200).astype(np.float32)
    cases = {"sinf(a)": np.sin(a), "expf(a)": np.exp(a), "logf(a)": np.log(a), "3 / a": 3 / a}
    check_floats(cases, a, ulps=32, options=["--use_fast_math"])


def test_base_two_functions_keep_to_the_manuals_bounds_over_their_whole_range():
    prelude = """
    #define APPROXIMATE(name) __device__ float name(float x) { \\
        asm(#name ".approx.f32 %0, %0;" : "+f"(x)); return x; }
    APPROXIMATE(ex2) APPROXIMATE(lg2)"""
    exponents = np.linspace(-152, 127.99, 50_000, dtype=np.float32)
    exact = np.exp2(exponents.astype(float)).astype(np.float32)
    powers = evaluate(["ex2(a)"], exponents, prelude=prelude)["ex2(a)"]
    np.testing.assert_array_max_ulp(powers, exact, 2)

    numbers = exact[exact > 0]
    logarithms = evaluate(["lg2(a)"], numbers, prelude=prelude)["lg2(a)"]
    np.testing.assert_allclose(logarithms, np.log2(numbers.astype(float)), 2**-22, 2**-22)


@pytest.mark.parametrize(("dtype", "prefix"), [("float32", "f"), ("float64", "d")])
def test_directed_rounding(dtype, prefix):
    def rounded(exact, mode):
        nearest = np.dtype(dtype).type(float(exact))
        error = Fraction(float(nearest)) - exact
        direction = {"ru": 1, "rd": -1, "rz": -1 if exact > 0 else 1}[mode]
        return (
            np.nextafter(nearest, nearest * 0 + direction * np.inf)
            if error * direction < 0
            else nearest
        )

    inputs = np.random.default_rng(6).normal(size=(3, 100)).astype(dtype)
    rows = [[Fraction(value) for value in row] for row in inputs.T.tolist()]
    operations = {
        f"__{prefix}add_{{}}(a, b)": lambda a, b, _: a + b,
        f"__{prefix}mul_{{}}(a, b)": lambda a, b, _: a * b,
        f"__{prefix}div_{{}}(a, b)": lambda a, b, _: a / b,
        f"__fma{prefix.strip('d')}_{{}}(a, b, c)": lambda a, b, c: a * b + c,
    }
    cases = {
        text.format(mode): [rounded(operation(*row), mode) for row in rows]
        for text, operation in operations.items()
        for mode in ("ru", "rd", "rz")
    }
    # Also shows that the mode does not outlast its instruction.
    check_floats(cases | {"a + c": inputs[0] + inputs[2]}, *inputs)


def test_conversions_to_integers_round_and_saturate():
    a = np.array([0.5, 1.5, -0.5, -2.5, 7.9, 2**31, -3e9, 5e9, 1e30, -1e30], np.float32)
    cases = {
        "__float2int_rn(a)": (round, np.int32),
        "__float2int_rd(a)": (math.floor, np.int32),
        "__float2uint_ru(a)": (math.ceil, np.uint32),
        "__double2int_rz(a)": (math.trunc, np.int32),
        "__float2ll_rz(a)": (math.trunc, np.int64),
    }
    for text, values in evaluate(cases, a, result=np.int64).items():
        to_integer, limits = cases[text][0], np.iinfo(cases[text][1])
        expected = [min(max(to_integer(x), limits.min), limits.max) for x in a.tolist()]
        assert values.tolist() == expected, text


HALF = """#include <cuda_fp16.h>
#define H(x) __ushort_as_half(x)
#define PAIR(x, y) __halves2half2(H(x), H(y))"""


def test_half_arithmetic_on_every_value():
    a = np.arange(1 << 16, dtype=np.uint16)
    b = np.random.default_rng(7).permutation(a)
    x, y = a.view(np.float16), b.view(np.float16)
    with np.errstate(all="ignore"):
        cases = {
            "H(a)": x,
            "H(a) + H(b)": x + y,
            "H(a) * H(b)": x * y,
            "__hfma(H(a), H(b), H(a))": (x.astype(float) * y + x).astype(np.float16),
            "__high2half(PAIR(b, a) - PAIR(a, b))": x - y,
            "__low2half(__hlt2(PAIR(a, b), PAIR(b, a)))": x < y,
            "__float2half(float(H(a)) * 1.0009f)": (
                x.astype(np.float32) * np.float32(1.0009)
            ).astype(np.float16),
        }
        check_floats(cases, a, b, result=np.float32, prelude=HALF)


def test_bfloat16_arithmetic():
    def rounded(values):
        bits = values.view(np.uint32)
        return (bits + 0x7FFF + (bits >> 16 & 1) & 0xFFFF0000).view(np.float32)

    a, b = np.random.default_rng(8).normal(size=(2, 1000)).astype(np.float32)
    cases = {
        "B(a)": rounded(a),
        "__float2bfloat16_rz(a)": (a.view(np.uint32) & 0xFFFF0000).view(np.float32),
        "B(a) + B(b)": rounded(rounded(a) + rounded(b)),
        "(__floats2bfloat162_rn(b, a) * __floats2bfloat162_rn(a, a)).x": rounded(
            rounded(a) * rounded(b)
        ),
    }
    check_floats(cases, a, b, prelude="#include <cuda_bf16.h>\nusing B = __nv_bfloat16;")


INSTRUCTION = """
.version 8.2
.target sm_80
.address_size 64
.visible .entry k() {{
    .reg .b16 h;
    .reg .b32 r;
    .reg .b64 w;
    {};
    ret;
}}"""


@pytest.mark.parametrize(
    ("invalid", "valid"),
    [
        ("add.b32 r, r, r", "add.u32 r, r, r"),
        ("add.sat.s16 h, h, h", "add.s16 h, h, h"),
        ("neg.u32 r, r", "neg.s32 r, r"),
        ("and.u32 r, r, r", "and.b32 r, r, r"),
        ("brev.b16 h, h", "brev.b32 r, r"),
        ("add.ftz.f64 w, w, w", "add.ftz.f32 r, r, r"),
        ("add.rz.f16 h, h, h", "add.rn.f16 h, h, h"),
        ("mul.bf16 h, h, h", "fma.rn.bf16 h, h, h, h"),
        ("min.sat.f32 r, r, r", "min.NaN.f32 r, r, r"),
        ("sqrt.f64 w, w", "sqrt.rn.f64 w, w"),
        ("sin.approx.f64 w, w", "sin.approx.f32 r, r"),
        ("cvt.f32.f64 r, w", "cvt.f64.f32 w, r"),
        ("cvt.rn.bf16.s32 h, r", "cvt.rn.f16.s32 h, r"),
        ("cvt.rn.tf32.f32 r, r", "cvt.rna.tf32.f32 r, r"),
        ("cvt.pack.sat.u8.s32 r, r, r", "cvt.pack.sat.u16.s32 r, r, r"),
        ("vadd.u32.u32.u32 r, r.b4, r", "vadd.u32.u32.u32 r, r.b3, r"),
        ("vadd2.u32.u32.u32 r, r.h40, r, r", "vadd2.u32.u32.u32 r, r.h30, r, r"),
        ("vmad.s32.s32.s32 r, -r, r, -r", "vmad.s32.s32.s32 r, -r, -r, -r"),
    ],
)
def test_forms_that_a_gpu_does_not_have_are_refused(invalid, valid):
    cukiln.load(INSTRUCTION.format(valid))["k"][1, 1]()
    with pytest.raises(cukiln.CompileError, match="line 9"):
        cukiln.load(INSTRUCTION.format(invalid))["k"][1, 1]()


def test_a_pair_of_float_operations_rounds_twice():
    """The CPU device runs such a pair as one op. These operands make `fma` exact in doubles."""
    rng = np.random.default_rng(4)
    a, b, c = rng.uniform(1, 2, (3, 256)).astype(np.float32) * rng.choice(
        np.float32([-1, 1]), (3, 256)
    )
    a[:3], b[:3] = [np.nan, np.inf, 0], [1, np.inf, 0]

    def fma(x, y, z):
        return (x.astype(float) * y + z).astype(np.float32)

    with np.errstate(invalid="ignore"):
        firsts = {
            "__fadd_rn(a, b)": a + b,
            "__fsub_rn(a, b)": a - b,
            "__fmul_rn(a, b)": a * b,
            "__fmaf_rn(a, b, c)": fma(a, b, c),
        }
        seconds = {
            "__fadd_rn(c, {})": lambda x: c + x,
            "__fmul_rn({}, c)": lambda x: x * c,
            "__fsub_rn({}, c)": lambda x: x - c,
            "__fsub_rn(c, {})": lambda x: c - x,
            "__fmaf_rn({}, c, a)": lambda x: fma(x, c, a),
            "__fmaf_rn(c, {}, a)": lambda x: fma(c, x, a),
            "__fmaf_rn(c, a, {})": lambda x: fma(c, a, x),
            "{} < c": lambda x: x < c,
            "{} >= c": lambda x: x >= c,
            "!({} <= c)": lambda x: ~(x <= c),
            "!({} > c)": lambda x: ~(x > c),
        }
        # A kernel to each, or the first result would have many readers and not be fused.
        for first, value in firsts.items():
            for second, function in seconds.items():
                check_floats({second.format(first): function(value)}, a, b, c)
