"""One form of an instruction, and how to run many of them in one kernel."""

import collections
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import cukiln

from . import operands, recordings, seeded

OPERAND_NAMES, RESULT_NAMES = "abcn", "defg"
SPARE_REGISTERS = ".reg .b32 x, y, z; .reg .b64 u, v, w; .reg .pred p, q;"
FORMS_IN_A_KERNEL = 64

# The kernel's parameter `uniform`. In steps of one, a warp passes 2^31, 2^32, 2^63 or 2^64 from
# the first four.
UNIFORM = [2**31 - 7, 2**32 - 11, 2**63 - 13, 2**64 - 5, 0, 3, *seeded.words("uniform", 2).tolist()]

KERNEL = """
.version 8.2
.target sm_80
.address_size 64
.const .align 16 .b64 constants[8] = {{{uniform}}};
.visible .entry forms(.param .align 16 .b8 uniform[64], .param .b64 operands_, .param .b64 results_,
                      .param .b64 cells_) {{
    .shared .align 16 .b8 shared_cells[{shared_bytes}];
    .local .align 16 .b8 local_cell[16];
    .reg .b32 thread, block, lane, index;
    .reg .b64 own, operands, results, in_global, in_shared, in_local, wide;
    mov.u32 thread, %tid.x;
    mov.u32 block, %ctaid.x;
    mov.u32 lane, %laneid;
    mad.lo.u32 index, block, {block}, thread;
    mul.wide.u32 own, index, 8;
    ld.param.b64 operands, [operands_];
    ld.param.b64 results, [results_];
    ld.param.b64 in_global, [cells_];
    cvta.to.global.u64 in_global, in_global;
    add.u64 operands, operands, own;
    add.u64 results, results, own;
    mad.wide.u32 in_global, index, 16, in_global;
    mov.u64 in_shared, shared_cells;
    mad.wide.u32 in_shared, thread, 16, in_shared;
    mov.u64 in_local, local_cell;
    {body}
    ret;
}}"""


@dataclass(frozen=True)
class Form:
    """PTX that makes results `d`, `e`, `f`, `g` from operands `a`, `b`, `c`, `n`.

    It may use the spare registers, and read the kernel's. Of those, `in_global`, `in_shared` and
    `in_local` each point to 16 bytes of the thread's own.
    """

    text: str
    result_types: str
    operand_types: str
    # For an approximate form: the error allowed, given the GPU's result and the operands.
    bound: Callable | None = None

    @property
    def inputs(self):
        return tuple(map(operands.kind, self.operand_types.split())), self.bound is not None

    @property
    def table(self):
        return operands.table(*self.inputs)

    @property
    def key(self):
        return recordings.digest(self.text, self.result_types, _digest_of_inputs(self.inputs))

    def summarise(self, results):
        """What is recorded of the results: the values if they are approximate, or a digest."""
        if self.bound:
            return results[0].astype(f"u{operands.kind(self.result_types).bits // 8}")
        return recordings.digest(results)


def instruction(spelling, result, operand_types, **keywords):
    """The form that is one instruction, with its operands in the usual order."""
    names = ", ".join(OPERAND_NAMES[: len(operand_types.split())])
    return Form(f"{spelling} d, {names};", result, operand_types, **keywords)


def spellings(*parts):
    """Every way to join one word from each part with dots. The word `-` stands for nothing."""
    choices = itertools.product(*(part.split() for part in parts))
    return [".".join(word for word in words if word != "-") for words in choices]


@functools.cache
def _digest_of_inputs(inputs):
    return recordings.digest(operands.table(*inputs), str(UNIFORM))


def _declare(name, kind):
    return f".reg .pred {name};" if kind.bits == 1 else f".reg .b{kind.bits} {name};"


def _load(name, kind, offset):
    if kind.bits == 1:
        return f"ld.b64 wide, [operands+{offset}]; setp.ne.b64 {name}, wide, 0;"
    return f"ld.b{kind.bits} {name}, [operands+{offset}];"


def _store(name, kind, offset):
    if kind.bits == 1:
        return f"selp.b64 wide, 1, 0, {name}; st.b64 [results+{offset}], wide;"
    return f"st.b{kind.bits} [results+{offset}], {name};"


def ptx(batch):
    """A kernel for forms that share their operands. Each form is on one line."""
    row_bytes, rows = batch[0].table[0].nbytes, itertools.count()
    lines = [
        _declare(name, kind) + _load(name, kind, row * row_bytes)
        for row, (name, kind) in enumerate(zip(OPERAND_NAMES, batch[0].inputs[0], strict=False))
    ]
    for form in batch:
        kinds = map(operands.kind, form.result_types.split())
        results = list(zip(RESULT_NAMES, kinds, strict=False))
        declarations = " ".join(_declare(*result) for result in results)
        stores = " ".join(_store(*result, next(rows) * row_bytes) for result in results)
        lines.append(f"{{ {SPARE_REGISTERS} {declarations} {form.text} {stores} }}")
    return KERNEL.format(
        uniform=", ".join(map(hex, UNIFORM)),
        block=operands.BLOCK,
        shared_bytes=16 * operands.BLOCK,
        body="\n    ".join(lines),
    )


def batches(forms):
    groups = collections.defaultdict(list)
    for form in forms:
        groups[form.inputs].append(form)
    for group in groups.values():
        for first in range(0, len(group), FORMS_IN_A_KERNEL):
            yield group[first : first + FORMS_IN_A_KERNEL]


def run(forms):
    """Yields each form with its results: a row for each, and a column for each thread."""
    uniform = np.array(UNIFORM, np.uint64).view([("words", np.uint64, len(UNIFORM))])[0]
    for batch in batches(forms):
        table = batch[0].table
        threads, counts = table.shape[1], [len(form.result_types.split()) for form in batch]
        results = np.zeros((sum(counts), threads), np.uint64)
        launch = cukiln.load(ptx(batch))["forms"][threads // operands.BLOCK, operands.BLOCK]
        launch(uniform, cukiln.In(table), results, cukiln.empty(16 * threads, np.uint8))
        yield from zip(batch, np.split(results, np.cumsum(counts)[:-1]), strict=True)
