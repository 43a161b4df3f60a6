"""Video instructions (ISA 9.7.18): all types and modifiers, with selectors drawn by lot."""

from ..form import Form, spellings
from ..operands import Dice

SIGNS = "u32 s32"
TESTS = "eq ne lt le gt ge"
PARTS = [".b0", ".b1", ".b2", ".b3", ".h0", ".h1"]
WORDS = "b32 b32 b32"


def scalar():
    dice = Dice("scalar video")

    def sources():
        """Whole words, where the 33rd bit counts, and then parts."""
        return [("a", "b"), (f"a{dice.pick(['', *PARTS])}", f"b{dice.pick(PARTS)}")]

    for name in (
        *spellings("vadd vsub vabsdiff vmin vmax", SIGNS, SIGNS, SIGNS, "- sat"),
        *spellings("vshl vshr", SIGNS, SIGNS, "u32", "- sat", "clamp wrap"),
        *spellings("vset", SIGNS, SIGNS, TESTS),
    ):
        for a, b in sources():
            yield Form(f"{name} d, {a}, {b};", "b32", WORDS)
            yield Form(f"{name}.{dice.pick(['add', 'min', 'max'])} d, {a}, {b}, c;", "b32", WORDS)
            yield Form(f"{name} d{dice.pick(PARTS)}, {a}, {b}, c;", "b32", WORDS)

    for name in spellings("vmad", SIGNS, SIGNS, SIGNS, "- po", "- sat", "- shr7 shr15"):
        for a, b in sources():
            yield Form(f"{name} d, {a}, {b}, c;", "b32", WORDS)
            if ".po" not in name:
                negated = dice.pick(["-{}, {}, c", "{}, -{}, c", "{}, {}, -c", "-{}, -{}, -c"])
                yield Form(f"{name} d, {negated.format(a, b)};", "b32", WORDS)


def simd():
    dice = Dice("SIMD video")
    for count, letter in ((2, "h"), (4, "b")):
        opcodes = " ".join(
            f"v{op}{count}" for op in ("add", "sub", "avrg", "absdiff", "min", "max")
        )
        for name in (
            *spellings(opcodes, SIGNS, SIGNS, SIGNS, "- sat add"),
            *spellings(f"vset{count}", SIGNS, SIGNS, TESTS, "- add"),
        ):
            chosen = 1 + dice.below(2**count - 1)
            mask = "".join(str(n) for n in reversed(range(count)) if chosen >> n & 1)
            a, b = ("".join(str(dice.below(2 * count)) for _ in range(count)) for _ in "ab")
            yield Form(f"{name} d, a, b, c;", "b32", WORDS)
            yield Form(f"{name} d.{letter}{mask}, a.{letter}{a}, b.{letter}{b}, c;", "b32", WORDS)
