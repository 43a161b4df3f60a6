"""Integer arithmetic, the carry flag, logic and bit fields (ISA 9.7.1, 9.7.2, 9.7.8)."""

from ..form import Form, instruction, spellings

INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]


def arithmetic():
    for t in INTEGERS:
        for name in ("add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"):
            yield instruction(f"{name}.{t}", t, f"{t} {t}")
        for name in ("mad.lo", "mad.hi", "sad"):
            yield instruction(f"{name}.{t}", t, f"{t} {t} {t}")
        if t[0] == "s":
            yield from (instruction(f"{name}.{t}", t, t) for name in ("abs", "neg"))
        if t[1:] != "64":
            wide = f"b{2 * int(t[1:])}"
            yield instruction(f"mul.wide.{t}", wide, f"{t} {t}")
            yield instruction(f"mad.wide.{t}", wide, f"{t} {t} {wide}")

    for name in spellings("add sub", "sat.s32") + spellings("mul24", "lo hi", "u32 s32"):
        yield instruction(name, "b32", "b32 b32")
    for name in (
        *spellings("mad mad24", "hi.sat.s32"),
        *spellings("mad24", "lo hi", "u32 s32"),
        *spellings("dp4a dp2a.lo dp2a.hi", "u32 s32", "u32 s32"),
    ):
        yield instruction(name, "b32", "b32 b32 b32")


def carries():
    """The flag is set from `c` by an addition or a subtraction, and read back by both."""
    for t in INTEGERS[2:]:
        for name in spellings("add sub mad.lo mad.hi addc subc madc.lo madc.hi", "- cc"):
            reads, writes = name.split(".")[0].endswith("c"), name.endswith("cc")
            text = f"{name}.{t} d, a, b{', c' if name.startswith('mad') else ''};"
            setters = [f"add.cc.{t} d, c, c; ", f"sub.cc.{t} d, c, 2; "] if reads else [""]
            if writes:
                text += f" addc.{t} e, 0, 0; subc.{t} f, 0, 0;"
            if reads or writes:
                results = f"{t} {t} {t}" if writes else t
                yield from (Form(setter + text, results, f"{t} {t} {t}") for setter in setters)


def bits():
    for t in ("pred", "b16", "b32", "b64"):
        yield from (instruction(name, t, f"{t} {t}") for name in spellings("and or xor", t))
        yield instruction(f"not.{t}", t, t)
    for t in ("b16", "b32", "b64"):
        yield instruction(f"cnot.{t}", t, t)
        yield instruction(f"shl.{t}", t, f"{t} amount")
    for t in ("b16", "b32", "b64", *INTEGERS):
        yield instruction(f"shr.{t}", t, f"{t} amount")
    for t in ("b32", "b64"):
        yield from (instruction(name, "b32", t) for name in spellings("popc clz", t))
        yield instruction(f"brev.{t}", t, t)
        yield instruction(f"bfi.{t}", t, f"{t} {t} amount amount")
    for t in INTEGERS[2:]:
        yield from (instruction(name, "b32", t) for name in spellings("bfind", "- shiftamt", t))
        yield instruction(f"bfe.{t}", t, f"{t} amount amount")

    for name in spellings("shf", "l r", "clamp wrap", "b32"):
        yield instruction(name, "b32", "b32 b32 amount")
    for name in spellings("szext", "clamp wrap", "u32 s32"):
        yield instruction(name, "b32", "b32 amount")
    for name in spellings("bmsk", "clamp wrap", "b32"):
        yield instruction(name, "b32", "amount amount")
    for name in spellings("prmt.b32", "- f4e b4e rc8 ecl ecr rc16"):
        yield instruction(name, "b32", "b32 b32 b32")
    yield instruction("fns.b32", "b32", "b32 position offset")

    for table in range(256):
        yield Form(f"lop3.b32 d, a, b, c, {table};", "b32", "b32 b32 b32")
    for name in spellings("lop3", "and or", "b32"):
        yield Form(f"{name} d|e, a, b, c, 0x80, n;", "b32 pred", "b32 b32 b32 pred")
        yield Form(f"{name} _|d, a, b, c, 0x28, n;", "pred", "b32 b32 b32 pred")
