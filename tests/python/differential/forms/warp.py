"""Instructions across the lanes of a warp (ISA 9.7.9, 9.7.13)."""

from ..form import Form, spellings

# Each puts in `z` the mask of the lanes that take part with this one.
WHOLE = "mov.b32 z, -1;"
HALVES = "setp.lt.u32 p, lane, 16; selp.b32 z, 0xFFFF, 0xFFFF0000, p;"
ALTERNATE = "and.b32 z, lane, 1; shl.b32 z, 0x55555555, z;"
UNEVEN = "shr.b32 z, 0x80F31A05, lane; and.b32 z, z, 1; sub.u32 z, z, 1; xor.b32 z, z, 0x80F31A05;"


def _shuffles():
    """No lane reads one outside its mask, since the manual leaves that value undefined."""
    for name in spellings("shfl.sync", "up down bfly idx", "b32"):
        yield Form(f"{name} d|e, a, b, c, -1;", "b32 pred", "b32 b32 b32")
        yield Form(f"{name} d, a, b, 31, -1;", "b32", "b32 b32 b32")
        for width in (1, 2, 8, 16, 32):
            for clamp in (0, 5, 31):
                control = (32 - width) << 8 | clamp
                for source in ("b", "1", "19"):
                    text = f"{name} d|e, a, {source}, {control}, -1;"
                    yield Form(text, "b32 pred", "b32 position")
        limit = 0 if "up" in name else 31
        for masks, allowed, control in ((HALVES, 15, 16 << 8 | limit), (ALTERNATE, 30, limit)):
            if (masks, name) != (ALTERNATE, "shfl.sync.idx.b32"):
                text = f"{masks} and.b32 y, b, {allowed}; {name} d|e, a, y, {control}, z;"
                yield Form(text, "b32 pred", "b32 position")


def forms():
    yield from _shuffles()
    for masks in (WHOLE, HALVES, ALTERNATE, UNEVEN):
        # Over the table's pairs, the first holds for whole warps and the second seldom does.
        for test in ("setp.lt.s32 q, a, 0;", "setp.eq.s32 q, a, b;"):
            for vote in ("q", "!q"):
                for name in spellings("vote.sync", "all any uni", "pred"):
                    yield Form(f"{masks} {test} {name} d, {vote}, z;", "pred", "b32 b32")
                yield Form(f"{masks} {test} vote.sync.ballot.b32 d, {vote}, z;", "b32", "b32 b32")
        for name in (
            *spellings("redux.sync", "add min max", "u32 s32"),
            *spellings("redux.sync", "and or xor", "b32"),
        ):
            yield Form(f"{masks} {name} d, a, z; {name} e, b, z;", "b32 b32", "b32 b32")
        for start, t, source in (("cvt.u32.u64 x, a;", "b32", "x"), ("", "b64", "a")):
            for operands in ("few b64", "b64 b64"):
                yield Form(f"{masks} {start} match.any.sync.{t} d, {source}, z;", "b32", operands)
                text = f"{masks} {start} match.all.sync.{t} d|e, {source}, z;"
                yield Form(text, "b32 pred", operands)
