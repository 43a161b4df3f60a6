"""Seeded random PTX against NumPy, aimed at the CPU device's optimiser.

Its values start uniform or affine across a warp, and lose that through wrapping, guards, branches
and loops that lanes leave at different times.
"""

import random

import numpy as np
import pytest

import cukiln

HEADER = ".version 7.0\n.target sm_80\n.address_size 64\n"
TYPES = {"r": np.uint32, "d": np.uint64, "p": np.bool_}
EDGES = [0, 1, 2, 3, 4, 5, 31, 32, 40, 100, 2**31 - 20, 2**31, 2**32 - 20, 2**32 - 4, 2**32 - 1]
TABLE = np.arange(8192, dtype=np.uint32) * np.uint32(2654435761)


def signed(x):
    return x.view(f"i{x.itemsize}")


def wide(x):
    return x.astype(np.int64)


def shift_left(x, amount):
    bits = 8 * x.itemsize
    return np.where(amount < bits, x << (amount % bits).astype(x.dtype), 0).astype(x.dtype)


# Each has its result's kind and then its inputs', and what it computes.
OPERATIONS = {
    "mov.b32": ("rr", lambda a: a),
    "mov.b64": ("dd", lambda a: a),
    "add.u32": ("rrr", np.add),
    "add.u64": ("ddd", np.add),
    "sub.u32": ("rrr", np.subtract),
    "sub.u64": ("ddd", np.subtract),
    "mul.lo.u32": ("rrr", np.multiply),
    "mul.lo.u64": ("ddd", np.multiply),
    "mad.lo.u32": ("rrrr", lambda a, b, c: a * b + c),
    "mul.wide.s32": ("drr", lambda a, b: wide(signed(a)) * signed(b)),
    "mul.wide.u32": ("drr", lambda a, b: wide(a) * b),
    "mad.wide.s32": ("drrd", lambda a, b, c: wide(signed(a)) * signed(b) + signed(c)),
    "shl.b32": ("rrr", shift_left),
    "shl.b64": ("ddr", shift_left),
    "cvt.s64.s32": ("dr", lambda a: wide(signed(a))),
    "cvt.u64.u32": ("dr", wide),
    "cvt.u32.u64": ("rd", lambda a: a),
    "xor.b32": ("rrr", np.bitwise_xor),
    "min.s32": ("rrr", lambda a, b: np.minimum(signed(a), signed(b))),
    "selp.b32": ("rrrp", lambda a, b, p: np.where(p, a, b)),
    "setp.lt.s32": ("prr", lambda a, b: signed(a) < signed(b)),
    "setp.ge.u32": ("prr", np.greater_equal),
    "setp.eq.u32": ("prr", np.equal),
    "setp.gt.s64": ("pdd", lambda a, b: signed(a) > signed(b)),
    "setp.ne.u64": ("pdd", np.not_equal),
    "not.pred": ("pp", np.logical_not),
    "mov.pred": ("pp", lambda a: a),
    "and.pred": ("ppp", np.logical_and),
}


class Program:
    """Writes PTX, and beside it steps that do the same to NumPy arrays under a mask of threads."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = 0
        self.parameter = self.random.choice(EDGES)

    def fresh(self, kind):
        self.names += 1
        return f"{kind}{self.names}"

    def source(self, kind, known):
        if kind != "p" and self.random.random() < 0.25:
            return str(self.random.choice(EDGES))
        names = [name for name in known if name[0] == kind]
        return self.random.choice(names[-2:] if self.random.random() < 0.5 else names)

    def operation(self, known):
        spelling, (kinds, function) = self.random.choice(list(OPERATIONS.items()))
        sources = [self.source(kind, known) for kind in kinds[1:]]
        guard = None
        if self.random.random() < 0.6:
            known.append(result := self.fresh(kinds[0]))
        else:
            result = self.random.choice([name for name in known if name[0] == kinds[0]])
            guard = self.source("p", known) if self.random.random() < 0.3 else None
        self.lines.append(
            f"{f'@!{guard}' if guard else ''} {spelling} {result}, {','.join(sources)};"
        )

        def step(values, mask):
            inputs = [
                values[name] if name in values else np.full(mask.shape, int(name), TYPES[kind])
                for name, kind in zip(sources, kinds[1:], strict=True)
            ]
            new = function(*inputs).astype(TYPES[kinds[0]])
            mask = mask & ~values[guard] if guard else mask
            values[result] = np.where(mask, new, values.get(result, new))

        return step

    def load(self, known):
        index, address, fits = self.source("r", known), self.fresh("d"), self.fresh("p")
        result = self.random.choice([name for name in known if name[0] == "r"])
        self.lines.append(f"""setp.lt.u32 {fits}, {index}, {TABLE.size};
            mad.wide.u32 {address}, {index}, 4, table;
            @{fits} ld.global.u32 {result}, [{address}];""")

        def step(values, mask):
            at = values[index] if index in values else np.full(mask.shape, int(index))
            loaded = TABLE[at % TABLE.size]
            values[result] = np.where(mask & (at < TABLE.size), loaded, values[result])

        return step

    def branch(self, known, depth):
        condition, label = self.source("p", known), self.fresh("L")
        self.lines.append(f"@{condition} bra {label};")
        body = self.block(list(known), depth + 1)
        self.lines.append(f"{label}:")
        return lambda values, mask: body(values, mask & ~values[condition])

    def loop(self, known, depth):
        start = self.random.choice([name for name in known if name[0] == "r"])
        left, again, label = self.fresh("r"), self.fresh("p"), self.fresh("L")
        self.lines.append(f"and.b32 {left}, {start}, 3; {label}:")
        body = self.block(list(known), depth + 1)
        self.lines.append(
            f"sub.s32 {left}, {left}, 1; setp.ge.s32 {again}, {left}, 0; @{again} bra {label};"
        )

        def step(values, mask):
            laps = values[start] & 3
            for lap in range(4):
                body(values, mask & (laps >= lap))

        return step

    def block(self, known, depth):
        steps = []
        for _ in range(self.random.randint(2, 30 if depth == 0 else 7)):
            choice = self.random.random()
            if choice < 0.14 and depth < 2:
                steps.append((self.branch if choice < 0.08 else self.loop)(known, depth))
            else:
                steps.append((self.load if choice > 0.9 else self.operation)(known))
        return lambda values, mask: [step(values, mask) for step in steps]

    def kernel(self, name):
        known = ["r_x", "r_y", "r_block", "r_given", "r_index", "d_index", "p_some"]
        self.steps = self.block(known, 0)
        self.results = self.random.sample(known, 4)
        widen = {"r": "cvt.u64.u32 value, {};", "d": "mov.b64 value, {};"}
        stores = "".join(
            widen.get(result[0], "selp.b64 value, 1, 0, {};").format(result)
            + f"st.global.u64 [out + {8 * column}], value;"
            for column, result in enumerate(self.results)
        )
        count, body = self.names + 1, "\n".join(self.lines)
        return f""".visible .entry {name}(.param .u64 to, .param .u64 from, .param .u32 given) {{
            .reg .b32 r<{count}>, r_x, r_y, r_block, r_given, r_index, extent;
            .reg .b64 d<{count}>, d_index, out, table, value;
            .reg .pred p<{count}>, p_some;
            ld.param.u64 out, [to]; ld.param.u64 table, [from]; ld.param.u32 r_given, [given];
            mov.u32 r_x, %tid.x; mov.u32 r_y, %tid.y; mov.u32 r_block, %ctaid.x;
            mov.u32 extent, %ntid.y; mad.lo.u32 r_index, r_block, extent, r_y;
            mov.u32 extent, %ntid.x; mad.lo.u32 r_index, r_index, extent, r_x;
            cvt.u64.u32 d_index, r_index; setp.lt.u32 p_some, r_index, 40;
            mad.wide.u32 out, r_index, 32, out;
            {body} {stores} }}"""

    def expected(self, blocks, width, height):
        block, y, x = np.indices((blocks, height, width), np.uint32).reshape(3, -1)
        index = np.arange(x.size, dtype=np.uint32)
        values = {"r_x": x, "r_y": y, "r_block": block, "r_index": index, "p_some": index < 40}
        values |= {"r_given": np.full_like(x, self.parameter), "d_index": index.astype(np.uint64)}
        self.steps(values, np.full(x.shape, True))
        return np.stack([values[name].astype(np.uint64) for name in self.results], axis=1)


# On an H100, CUDA 13.0's assembler gets seed 747 wrong unless its optimiser is off.
@pytest.mark.cpu_only
@pytest.mark.parametrize("batch", range(8))
def test_random_programs(batch):
    programs = {f"seed_{seed}": Program(seed) for seed in range(batch * 100, batch * 100 + 100)}
    kernels = {name: program.kernel(name) for name, program in programs.items()}
    module = cukiln.load((HEADER + "\n".join(kernels.values())).encode())
    table = cukiln.asarray(TABLE)
    for name, program in programs.items():
        for block in [(64, 2), (16, 4), (45, 1)]:
            expected = program.expected(3, *block)
            out = np.zeros_like(expected)
            module[name][3, block](out, table, np.uint32(program.parameter))
            assert (out == expected).all(), f"in blocks of {block}:\n{kernels[name]}"
