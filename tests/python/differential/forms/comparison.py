"""Comparison and selection (ISA 9.7.6, 9.7.7)."""

import itertools

from ..form import Form, instruction, spellings

ORDERS = "eq ne lt le gt ge"
FLOAT_TESTS = f"{ORDERS} equ neu ltu leu gtu geu num nan"
TESTS = {"b": "eq ne", "s": ORDERS, "u": f"{ORDERS} lo ls hi hs", "f": FLOAT_TESTS}
TYPES = ["b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64", "f32", "f64"]


def _comparisons(opcode, source, tests, destinations):
    """Yields each form's text with a gap for its types. Some negate `c`."""
    flushes = "- ftz" if source in ("f32", "f16", "f16x2") else "-"
    for name in spellings(opcode, tests, flushes):
        yield f"{name}.{{}} {destinations}, a, b;"
    signs = itertools.cycle(["c", "!c", "!c", "c", "c"])
    for name in spellings(opcode, tests, "and or xor", flushes):
        yield f"{name}.{{}} {destinations}, a, b, {next(signs)};"


def _set_results(source):
    if source == "f16x2":
        return ["f16x2", "u32", "s32"]
    return ["f16", "u16", "s16", "u32", "s32"] if source == "f16" else ["u32", "s32", "f32", "f16"]


def forms():
    for source in (*TYPES, "f16", "f16x2"):
        operands, tests = f"{source} {source} pred", TESTS[source[0]]
        destinations, results = ("d", "pred") if source == "f16" else ("d|e", "pred pred")
        for text in _comparisons("setp", source, tests, destinations):
            yield Form(text.format(source), results, operands)
        for result in _set_results(source):
            for text in _comparisons("set", source, tests, "d"):
                yield Form(text.format(f"{result}.{source}"), result, operands)

    for t in TYPES:
        yield Form(f"setp.ne.{t} d, a, b;", "pred", f"{t} {t} pred")
        yield instruction(f"selp.{t}", t, f"{t} {t} pred")
        for flush, tested in (("", "s32"), ("", "f32"), (".ftz", "f32")):
            yield Form(f"slct{flush}.{t}.{tested} d, b, c, a;", t, f"{tested} {t} {t}")

    # Compilers choose for themselves whether a `switch` becomes a jump table.
    table = "targets: .branchtargets two, zero, one, two; and.b32 x, a, 3; mov.b32 d, a;"
    cases = "zero: add.u32 d, d, 5; one: mul.lo.u32 d, d, 3; two:"
    yield Form(f"{table} brx.idx x, targets; {cases}", "b32", "b32")
