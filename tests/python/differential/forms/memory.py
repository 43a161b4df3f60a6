"""Moves, loads, stores and atomics (ISA 9.7.9, 9.7.13). Each thread has its own cell."""

import itertools

from ..form import Form, instruction, spellings

TYPES = [f"{sign}{bits}" for sign in "bus" for bits in (8, 16, 32, 64)] + ["f32", "f64"]
VECTORS = {1: "", 2: ".v2", 4: ".v4"}


def _places(*spaces):
    """Yields PTX that puts the cell's address in `w`, and the suffix that goes with it."""
    for space in spaces:
        yield f"mov.b64 w, in_{space};", f".{space}"
        yield f"cvta.{space}.u64 w, in_{space};", ""


def _group(names):
    return names[0] if len(names) == 1 else f"{{{', '.join(names)}}}"


def moves():
    for t in ("pred", *(t for t in TYPES if t[1:] != "8")):
        yield instruction(f"mov.{t}", t, t)
    for whole, part, count in (("b32", "b16", 2), ("b64", "b32", 2), ("b64", "b16", 4)):
        parts = " ".join([part] * count)
        yield Form(f"mov.{whole} d, {_group('abcn'[:count])};", whole, parts)
        yield Form(f"mov.{whole} {_group('defg'[:count])}, a;", parts, whole)
        yield Form(f"mov.{whole} {_group(['_'] * (count - 1) + ['d'])}, a;", part, whole)
    for whole, count in (("b16", 2), ("b32", 4)):
        names = [f"byte{n}" for n in range(count)]
        text = f"mov.{whole} {_group(names)}, a; mov.{whole} d, {_group(names[::-1])};"
        yield Form(f".reg .b8 byte<{count}>; {text}", whole, whole)
    yield Form("mov.b64 d, {a, 0x80000001};", "b64", "b32")
    for t, literal in (("f32", "0f7FC00001"), ("f32", "0.1"), ("f64", "-1e-300"), ("s16", "-3")):
        yield Form(f"mov.{t} d, {literal};", t, "b32")


def accesses():
    fill = "st{0}.v2.b64 [w], {{a, b}};"
    for t, (count, vector) in itertools.product(TYPES, VECTORS.items()):
        size = count * int(t[1:]) // 8
        if size > 16:
            continue
        # Integers go to wider registers, which shows how they are extended.
        register = t if t[0] == "f" else "b64" if count == 1 or t[1:] == "64" else "b32"
        results, loaded = " ".join([register] * count), _group("defg"[:count])
        offset = 16 - size
        for start, space in _places("global", "shared", "local"):
            start += f" {fill.format(space)}"
            yield Form(f"{start} ld{space}{vector}.{t} {loaded}, [w+{offset}];", results, "b64 b64")
            store = f"st{space}{vector}.{t} [w+{offset}], {_group('cncc'[:count])};"
            text = f"{start} {store} ld{space}.v2.b64 {{d, e}}, [w];"
            yield Form(text, "b64 b64", f"b64 b64 {register} {register}")

        indexed = "and.b64 w, a, 48; mov.u64 u, constants; add.u64 w, w, u;"
        for start, opcode, address in (
            ("", "ld.param", "uniform+48"),
            ("", "ld.const", "constants+48"),
            (indexed, "ld.const", "w"),
            (f"{indexed} cvta.const.u64 w, w;", "ld", "w"),
            ("cvta.to.global.u64 w, operands; and.b64 w, w, -16;", "ld.global.nc", "w"),
            ("ld.param.b64 w, [operands_]; cvta.to.global.u64 w, w;", "ldu.global", "w+4096"),
        ):
            text = f"{start} {opcode}{vector}.{t} {loaded}, [{address}];"
            yield Form(text.strip(), results, "b64 b64")

    for load, store in (
        ("volatile.global", "volatile.global"),
        ("weak.global", "weak.global"),
        ("relaxed.gpu.global", "relaxed.cta.global"),
        ("acquire.sys.global", "release.gpu.global"),
        ("global.ca", "global.wb"),
        ("global.cg", "global.cg"),
        ("global.cs", "global.cs"),
        ("global.cv", "global.wt"),
        ("global.L1::evict_last", "global.L1::no_allocate"),
        ("global.L2::128B", "global.L1::evict_first"),
    ):
        yield Form(f"st.{store}.b32 [in_global], a; ld.{load}.b32 d, [in_global];", "b32", "b32")


def _atomic(opcode, operation, start, space):
    t = operation.split(".")[-1]
    cell = {"f16": "b16", "f16x2": "b32"}.get(t, t)
    sources, operands = ("b, c", f"{t} {t} {t}") if "cas" in operation else ("b", f"{t} {t}")
    old, results = ("e, ", f"{t} {t}") if opcode.startswith("atom") else ("", t)
    update = f"{opcode}{space}.{operation} {old}[w], {sources};"
    text = f"{start} st{space}.{cell} [w], a; {update} ld{space}.{cell} d, [w];"
    return Form(text, results, operands)


def atomics():
    reductions = [
        *spellings("and or xor", "b32 b64"),
        *spellings("add", "u32 s32 u64 f32 f64 noftz.f16 noftz.f16x2"),
        *spellings("min max", "u32 s32 u64 s64"),
        *spellings("inc dec", "u32"),
    ]
    exchanges = spellings("exch", "b32 b64") + spellings("cas", "b16 b32 b64")
    for place in _places("global", "shared"):
        yield from (_atomic("atom", operation, *place) for operation in reductions + exchanges)
        yield from (_atomic("red", operation, *place) for operation in reductions)
        for opcode in (
            *spellings("atom", "relaxed acquire release acq_rel", "cta gpu sys"),
            *spellings("red", "relaxed release", "cta gpu sys"),
        ):
            yield _atomic(opcode, "add.u32", *place)
