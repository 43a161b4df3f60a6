"""PTX that NVRTC did not write: by hand, and from LLVM."""

import numpy as np
import pytest

import cukiln

LANES = np.arange(32)


def run(body, header=".version 8.3\n.target sm_80", before=""):
    """What each of 32 threads leaves in `r`, which starts as its number."""
    ptx = f"""{header}
    .address_size 64
    {before}
    .visible .entry k(.param .u64 out) {{
        .reg .b32 r, t; .reg .b64 place; .reg .pred p;
        ld.param.u64 place, [out]; mov.u32 r, %tid.x; mad.wide.u32 place, r, 4, place;
        {body}
        st.u32 [place], r;
    }}"""
    out = np.zeros(32, np.int32)
    cukiln.load(ptx.encode())["k"][1, 32](out)
    return out.tolist()


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("(0xF0 & 0xCC) | 0x0A ^ 3", 0xC9),
        ("1 + 2 * 3 << 2", 28),
        ("-7 / 2", -3),
        ("7 % 4 - -1", 4),
        ("-8 >> 62", -1),
        ("(.u64)-8 >> 62", 3),
        ("-1 < 0", 1),
        ("-1 < 0U", 0),
        ("2 > 1 && !0 ? WARP_SZ : 5", 32),
        ("1.0 / 4.0 == 0.25", 1),
    ],
)
def test_constant_expressions(expression, value):
    assert run(f"mov.s32 r, {expression};") == [value] * 32


def test_vector_registers_move_as_a_whole():
    body = """.reg .v2 .b32 v; mov.v2.b32 v, {r, 100};
              mov.v2.b32 v, {v.y, v.x}; sub.s32 r, v.x, v.y;"""
    assert run(body) == list(100 - LANES)


def test_128_bit_registers():
    body = """.reg .b128 wide; .reg .b64 low, high, cell;
        cvt.u64.u32 low, r; add.u64 high, low, 7;
        mov.u64 cell, cells; mad.wide.u32 cell, r, 16, cell;
        mov.b128 wide, {low, high}; st.global.b128 [cell], wide;
        ld.relaxed.gpu.global.b128 wide, [cell]; mov.b128 {high, low}, wide;
        mad.lo.u64 low, low, 100, high; cvt.u32.u64 r, low;"""
    assert run(body, before=".global .align 16 .b8 cells[512];") == list((LANES + 7) * 100 + LANES)


def test_shuffles_and_votes_from_before_volta():
    body = """setp.lt.u32 p, r, 3; vote.ballot.b32 t, p;
              shfl.bfly.b32 r, r, 1, 31; add.u32 r, r, t;"""
    assert run(body, ".version 6.0\n.target sm_60") == list((LANES ^ 1) + 7)


def test_the_stack_grows_and_shrinks():
    body = """.reg .b64 mark, first, second, size;
        mad.wide.u32 size, r, 8, 8; stacksave.u64 mark;
        alloca.u64 first, size, 16; st.local.u32 [first], r;
        alloca.u64 second, 8; st.local.u32 [second], 1000;
        ld.local.u32 r, [first]; ld.local.u32 t, [second]; add.u32 r, r, t;
        stackrestore.u64 mark;"""
    assert run(body) == list(LANES + 1000)


def test_cache_hints_change_nothing():
    body = """.reg .b64 policy; cvta.to.global.u64 place, place;
        createpolicy.fractional.L2::evict_last.L2::evict_unchanged.b64 policy, 0.25;
        prefetch.global.L2 [place]; st.global.L2::cache_hint.u32 [place], r, policy;
        atom.global.add.L2::cache_hint.u32 t, [place], 5, policy;
        ld.global.L1::no_allocate.L2::cache_hint.L2::64B.u32 r, [place], policy;
        cvta.global.u64 place, place;"""
    assert run(body) == list(LANES + 5)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    "body",
    ["add.u32 r, r;", "mov.u32 r, 1 / 0;", "mov.u32 r, nowhere;", "mov.u32 r r;", "bra r;", "{ #"],
)
def test_malformed_ptx_is_refused_with_its_line(body):
    with pytest.raises(cukiln.CompileError, match=r"line 8\b"):
        run(body)


# Each thread gives table[i % 4] + fibonacci(i % 16) + its neighbour's i, by way of every space.
LLVM_IR = """
target triple = "nvptx64-nvidia-cuda"
@table = addrspace(4) constant [4 x i16] [i16 -1, i16 20, i16 300, i16 4000]
@tile = internal addrspace(3) global [32 x i32] undef
@chosen = addrspace(1) global ptr @fibonacci
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()

define i32 @fibonacci(i32 %n) noinline {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %done, label %recurse
done:
  ret i32 %n
recurse:
  %n1 = sub i32 %n, 1
  %n2 = sub i32 %n, 2
  %a = call i32 @fibonacci(i32 %n1)
  %b = call i32 @fibonacci(i32 %n2)
  %sum = add i32 %a, %b
  ret i32 %sum
}

define ptx_kernel void @k(ptr %out, double %scale) {
  %local = alloca i32
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store i32 %i, ptr addrspace(3) %own
  call void @llvm.nvvm.barrier0()
  %j = xor i32 %i, 1
  %other = getelementptr i32, ptr addrspace(3) @tile, i32 %j
  %neighbour = load i32, ptr addrspace(3) %other
  store volatile i32 %neighbour, ptr %local
  %column = urem i32 %i, 4
  %entry = getelementptr i16, ptr addrspace(4) @table, i32 %column
  %short = load i16, ptr addrspace(4) %entry
  %word = sext i16 %short to i32
  %n = urem i32 %i, 16
  %function = load ptr, ptr addrspace(1) @chosen
  %term = call i32 %function(i32 %n)
  %kept = load volatile i32, ptr %local
  %part = add i32 %word, %term
  %total = add i32 %part, %kept
  %real = sitofp i32 %total to double
  %scaled = fmul double %real, %scale
  %place = getelementptr double, ptr %out, i32 %i
  store double %scaled, ptr %place
  ret void
}
"""


@pytest.mark.parametrize("level", [0, 3])
def test_ptx_from_llvm(level):
    llvm = pytest.importorskip("llvmlite.binding")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    machine = target.create_target_machine(cpu="sm_80", opt=level)
    out = np.zeros(32)
    ptx = machine.emit_assembly(llvm.parse_assembly(LLVM_IR))
    cukiln.load(ptx.encode())["k"][1, 32](out, np.float64(0.5))
    fibonacci = np.rint(((1 + 5**0.5) / 2) ** (LANES % 16) / 5**0.5)
    assert (out == (np.array([-1, 20, 300, 4000])[LANES % 4] + fibonacci + (LANES ^ 1)) / 2).all()
