"""Floating-point arithmetic whose results are exactly specified (ISA 9.7.3, 9.7.4)."""

from ..form import instruction, spellings

ROUNDINGS = "rn rz rm rp"


def _forms(t, arity, *parts):
    return [instruction(name, t, " ".join([t] * arity)) for name in spellings(*parts, t)]


def full_precision():
    for t, flushes, saturates in (("f32", "- ftz", "- sat"), ("f64", "-", "-")):
        yield from _forms(t, 2, "add sub mul", f"- {ROUNDINGS}", flushes, saturates)
        yield from _forms(t, 3, "fma mad", ROUNDINGS, flushes, saturates)
        yield from _forms(t, 2, "div", ROUNDINGS, flushes)
        yield from _forms(t, 1, "rcp sqrt", ROUNDINGS, flushes)
        yield from _forms(t, 1, "abs neg", flushes)
        yield from _forms(t, 2, "min max", flushes, "- NaN" if t == "f32" else "-")
        yield from _forms(t, 2, "copysign")
        for name in spellings("testp", "finite infinite number notanumber normal subnormal", t):
            yield instruction(name, "pred", t)


def half_precision():
    for t in ("f16", "f16x2"):
        yield from _forms(t, 2, "add sub mul", "- rn", "- ftz", "- sat")
        yield from _forms(t, 3, "fma.rn", "- ftz", "- sat relu")
        yield from _forms(t, 1, "abs neg", "- ftz")
        yield from _forms(t, 2, "min max", "- ftz", "- NaN")
    for t in ("bf16", "bf16x2"):
        yield from _forms(t, 3, "fma.rn", "- relu")
        yield from _forms(t, 1, "abs neg")
        yield from _forms(t, 2, "min max", "- NaN")
