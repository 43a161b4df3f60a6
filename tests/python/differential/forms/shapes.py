"""Integer forms on operands that an executor may keep in short: constant, uniform or affine.

As in a compiler's output, each register is written once, which is where an optimiser looks.
"""

import itertools

from ..form import Form

# These make an operand of `{n}` bits in the register `{r}`. The steps wrap within a warp.
THREAD = "cvt.u{n}.u32 {r}0, thread;"
SOURCES = {
    "varying": "cvt.u{n}.u64 {r}, a;",
    "block": "cvt.u{n}.u32 {r}, block;",
    "thread": "cvt.u{n}.u32 {r}, thread;",
    "negative": "ld.param.b{n} {r}, [uniform+24];",
    "large": "ld.param.b{n} {r}, [uniform+56];",
    "past 2^31": THREAD + " ld.param.b{n} {r}1, [uniform]; add.s{n} {r}, {r}0, {r}1;",
    "past 2^32": THREAD + " ld.param.b{n} {r}1, [uniform+8]; mad.lo.s{n} {r}, {r}0, 4, {r}1;",
    "past 2^63": THREAD + " ld.param.b{n} {r}1, [uniform+16]; add.s{n} {r}, {r}1, {r}0;",
    "below zero": THREAD + " sub.s{n} {r}, 9, {r}0;",
    "long strides": THREAD + " mul.lo.s{n} {r}, {r}0, 0x30000001;",
    "by block": THREAD + " cvt.u{n}.u32 {r}1, block; mad.lo.s{n} {r}, {r}1, 0x3FFFFFFC, {r}0;",
}
IMMEDIATES = ["0", "3", "-1", "0x7FFFFFFF", "0x80000000"]
SECONDS = ["varying", "block", "negative", "past 2^31", "below zero"]


def _make(register, source, bits):
    return f".reg .b{bits} {register}, {register}<2>; " + SOURCES[source].format(n=bits, r=register)


def _unary(bits):
    """Yields PTX that reads `left`, and the type of its result."""
    # Not 64: NVIDIA's assembler 13.0 takes it for 0 when it folds the shift into a product.
    for amount in (0, 1, 4, 31, 32):
        yield f"shl.b{bits} d, left, {amount};", f"b{bits}"
    for sign in "us":
        yield f"shr.{sign}{bits} d, left, 3;", f"b{bits}"
        yield f"cvt.{sign}{96 - bits}.{sign}{bits} d, left;", f"b{96 - bits}"
    yield f"neg.s{bits} d, left;", f"b{bits}"
    # A write by only some lanes leaves a register neither uniform nor affine.
    some = f"setp.lt.u32 p, lane, 5; @p add.s{bits} left, left, 100;"
    yield f"{some} add.s{bits} d, left, 1;", f"b{bits}"
    if bits == 32:
        # How an index becomes an address.
        yield "shl.b32 x, left, 2; add.s32 d, x, block;", "b32"
        for sign in "us":
            yield f"cvt.{sign}64.{sign}32 u, left; shl.b64 v, u, 2; add.s64 d, v, a;", "b64"
            yield f"mul.wide.{sign}32 u, left, 4; add.s64 d, own, u;", "b64"


def _binary(bits):
    """The same, with a gap for the second operand."""
    for name in ("add.s", "sub.s", "mul.lo.s", "and.b"):
        yield f"{name}{bits} d, left, {{}};", f"b{bits}"
    yield f"mad.lo.s{bits} d, left, {{}}, left;", f"b{bits}"
    for name in ("lt.s", "ge.u", "eq.s"):
        yield f"setp.{name}{bits} d, left, {{}};", "pred"
    if bits == 32:
        yield "mul.wide.s32 d, left, {};", "b64"
        yield "mad.wide.u32 d, left, {}, 0xFFFFFFF0;", "b64"


def forms():
    for bits, first in itertools.product((32, 64), SOURCES):
        left = _make("left", first, bits)
        for text, result in _unary(bits):
            yield Form(f"{left} {text}", result, "b64")
        for text, result in _binary(bits):
            for value in IMMEDIATES:
                yield Form(f"{left} {text.format(value)}", result, "b64")
            for second in SECONDS:
                right = _make("right", second, bits)
                yield Form(f"{left} {right} {text.format('right')}", result, "b64")
