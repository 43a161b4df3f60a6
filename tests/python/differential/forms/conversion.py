"""`cvt` and `cvt.pack` (ISA 9.7.9)."""

import itertools

import numpy as np

from ..form import Form, instruction, spellings

INTEGERS = ["u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64"]
FLOATS = ["f16", "f32", "f64"]
TO_FLOAT, TO_INTEGER = "rn rz rm rp", "rni rzi rmi rpi"


def _limits(t):
    return np.iinfo(f"{'i' if t[0] == 's' else 'u'}{int(t[1:]) // 8}")


def _modifiers(to, source):
    flushes = "- ftz" if "f32" in (to, source) else "-"
    if to in INTEGERS and source in INTEGERS:
        fits = _limits(to).min <= _limits(source).min and _limits(source).max <= _limits(to).max
        return ["-" if fits else "- sat"]
    if to in INTEGERS:
        rounding = TO_INTEGER
    elif source in INTEGERS or FLOATS.index(to) < FLOATS.index(source):
        rounding = TO_FLOAT
    else:
        rounding = f"- {TO_INTEGER}" if to == source else "-"
    return [rounding, flushes, "- sat"]


def forms():
    for to, source in itertools.product(INTEGERS + FLOATS, repeat=2):
        for name in spellings("cvt", *_modifiers(to, source), to, source):
            yield instruction(name, to, source)

    # Registers may be wider than the types: a source is cut, and a result is extended.
    for to, source in itertools.product(INTEGERS[:6], INTEGERS[:6]):
        yield instruction(f"cvt.{to}.{source}", "b64", "b64")
    for to, register in itertools.product(INTEGERS[:6], ("b32", "b64")):
        if int(to[1:]) < int(register[1:]):
            yield instruction(f"cvt.rzi.{to}.f32", register, "f32")

    for name in spellings("cvt", "rn rz", "- relu", "- satfinite", "f16x2 bf16x2", "f32"):
        yield instruction(name, "b32", "f32 f32")
    for name in (
        *spellings("cvt", "rn rz", "relu satfinite relu.satfinite", "f16 bf16", "f32"),
        *spellings("cvt", TO_FLOAT, "- ftz", "bf16.f32"),
    ):
        yield instruction(name, "b16", "f32")
    yield instruction("cvt.f32.bf16", "f32", "bf16")
    for name in spellings("cvt.rna", "- satfinite", "tf32.f32"):
        yield instruction(name, "b32", "f32")

    for name in spellings("cvt.pack.sat", "u16 s16", "s32"):
        yield instruction(name, "b32", "s32 s32")
    for name in spellings("cvt.pack.sat", "u2 s2 u4 s4 u8 s8", "s32.b32"):
        yield instruction(name, "b32", "s32 s32 b32")
    yield Form("cvt.pack.sat.u8.s32.b32 d, a, b, 0;", "b32", "s32 s32")
