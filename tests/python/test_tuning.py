"""`kernel.tune`. Where the winner matters, the losers have a thousand times the work."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import cukiln
from cukiln import cuda

SOURCE = """
#ifndef WORK
#define WORK 1
#endif
__constant__ int step = 1;
__device__ int launches;
__device__ float total;
__device__ int* elsewhere;

// The assembler may drop a loop over a local variable, even a volatile one.
__device__ volatile int one = 1;
__device__ void dawdle(int rounds) { for (int i = 0; i < rounds;) i += one; }

__global__ void add(int* x, int n) {
    static_assert(WORK != 13, "unlucky");
    dawdle(WORK);
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += step;
    if (i == 0) ++launches;
}
template <class T, int EACH = 1, bool SLOW = false>
__global__ void chunks(T* x, int n) {
    dawdle(SLOW ? 20000 : 0);
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * EACH;
    for (int i = first; i < first + EACH && i < n; ++i) x[i] += 1;
}
__global__ void slow_when_narrow(int* x) { dawdle(blockDim.x < 64 ? 20000 : 0); }
__global__ void pick(unsigned char* out, const unsigned char* choices, int bytes) {
    if (threadIdx.x == 0) memcpy(out, choices + (blockDim.x - 1) * bytes, bytes);
}
__global__ void must_alias(int* out, const int* in) {
    if (threadIdx.x == 0) { out[1] = 7; out[0] = in[0] == 7 ? 0 : blockDim.x; }
}
__global__ void sums(float extra) { if (threadIdx.x == 0) total = 1 + extra * blockDim.x; }
__global__ void widths(int* out, int* partial) { *out = 1; *partial = blockDim.x; }
__global__ void overrun(int* x) { x[threadIdx.x] = 5; }
struct Box { int* p; };
__global__ void boxed(Box box, const int* same) { if (threadIdx.x == 0) ++*box.p; }
__global__ void listed(int** rows) { if (threadIdx.x == 0) ++*rows[0]; }
"""


@pytest.fixture(scope="module")
def module():
    return cukiln.compile(SOURCE)


@pytest.fixture(autouse=True)
def _nothing_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("CUKILN_CACHE_DIR", str(tmp_path))


def rows(launch):
    return [line.split(maxsplit=len(launch.constants) + 2) for line in launch.table.split("\n")[1:]]


def test_chooses_the_quickest_macro_and_says_why_others_are_out(module):
    x = cukiln.asarray(np.arange(100, dtype="int32"))
    launch = module["add"].tune(
        x, 100, over=100, block=[64, 4096], constants={"WORK": [20000, 2, 13]}
    )
    assert (launch.constants, launch.grid, launch.block) == ({"WORK": 2}, (2, 1, 1), (64, 1, 1))
    assert not launch.was_remembered
    outcomes = {(work, block): outcome for work, _, block, outcome in rows(launch)}
    assert next(iter(outcomes)) == ("2", "64")
    assert outcomes["2", "64"].endswith("s, chosen")
    assert outcomes["20000", "64"].endswith("s")
    assert outcomes["2", "4096"].startswith("does not fit: add: block.x is 4096")
    for block in ("64", "4096"):
        assert outcomes["13", block].startswith("does not compile")
        assert "unlucky" in outcomes["13", block]
    launch(x, 100)
    assert (x.numpy() == np.arange(100) + 1).all()


def test_chooses_the_quickest_shape(module):
    launch = module["slow_when_narrow"].tune(None, grid=1, block=[32, 64, 16])
    assert (launch.block, launch.constants) == ((64, 1, 1), {})


def test_a_cooperative_grid_must_be_resident(module):
    most = module["sums"].max_cooperative_blocks(32)
    launch = module["sums"].tune(0.0, grid=[most + 1, 1], block=32, cooperative=True)
    assert launch.grid == (1, 1, 1)
    assert "does not fit: sums: the cooperative grid has" in launch.table


def test_template_arguments_go_by_name_and_the_grid_follows_them(module):
    x = np.zeros(1000, "float32")
    launch = module["chunks<float>"].tune(
        x,
        1000,
        constants={"EACH": [4], "SLOW": [True, False]},
        block=lambda c: [8 * c.EACH],
        grid=lambda c: -(-1000 // (c.block * c.EACH)),
    )
    assert (launch.constants, launch.grid) == ({"EACH": 4, "SLOW": False}, (8, 1, 1))
    assert not x.any()
    launch(x, 1000)
    assert (x == 1).all()


def test_a_type_that_does_not_take_the_arguments_is_passed_over(module):
    launch = module["chunks<float>"].tune(
        np.zeros(8, "int32"), 8, grid=1, block=8, constants={"T": ["float", "int"]}
    )
    assert launch.constants == {"T": "int"}
    assert rows(launch)[1][-1].startswith("does not take the arguments")


def test_a_macro_replaces_the_option_and_finds_its_overload():
    source = """__global__ void k(int* x) { *x = V; }
                __global__ void k(float* x) { *x = -V; }"""
    kernel = cukiln.compile(source, options=["-DV=1"])["k(float*)"]
    x = np.zeros(1, "float32")
    kernel.tune(x, grid=1, block=1, constants={"V": 2.5})(x)
    assert x[0] == -2.5


@pytest.mark.parametrize("kind", ["host", "in_out", "pinned", "device", "view", "stream"])
def test_arguments_end_as_they_began(module, kind):
    whole = np.arange(100, dtype="int32")
    if kind == "pinned":
        whole = cukiln.pinned_empty(100, "int32")
        whole[:] = np.arange(100)
    elif kind in ("device", "view", "stream"):
        whole = cukiln.asarray(whole)
    given = cukiln.InOut(whole) if kind == "in_out" else whole[3:] if kind == "view" else whole
    stream = cukiln.Stream() if kind == "stream" else None
    module["add"].tune(given, 97, over=97, block=[32, 64], stream=stream)
    assert (cukiln.asarray(whole).numpy() == np.arange(100)).all()


@pytest.mark.parametrize("place", [np.asarray, cukiln.asarray])
def test_arrays_that_overlap_still_do(module, place):
    x = place(np.array([1, 2], "int32"))
    module["must_alias"].tune(x, x[1:], grid=1, block=[1, 2])
    assert cukiln.asarray(x).numpy().tolist() == [1, 2]
    with pytest.raises(cukiln.Error, match="different results"):
        module["must_alias"].tune(x, x[1:].copy(), grid=1, block=[1, 2, 3])


def test_variables_are_restored_and_shared_with_the_winner():
    module = cukiln.compile(SOURCE)
    module.variable("step").upload(np.int32(5))
    module.variable("launches").upload(np.int32(40))
    x = np.zeros(4, "int32")
    launch = module["add"].tune(x, 4, over=4, block=[4, 8], constants={"WORK": [2]})
    assert module.variable("launches").numpy() == 40
    launch(x, 4)
    assert (x.tolist(), module.variable("launches").numpy()) == ([5] * 4, 41)


def test_a_functions_static_variable_is_restored():
    kernel = cukiln.compile("__global__ void k(int* x) { static int n; *x = ++n; }")["k"]
    x = np.zeros(1, "int32")
    kernel.tune(x, grid=1, block=1)(x)
    assert x[0] == 1


def test_a_variable_that_changes_size_is_not_shared():
    source = "__device__ int a[N]; __global__ void k() { a[N - 1] = 1; }"
    kernel = cukiln.compile(source, options=["-DN=2"])["k"]
    launch = kernel.tune(grid=1, block=1, constants={"N": [200, 2]})
    assert rows(launch)[1][-1].endswith("variable a, but needs 800 bytes for it, not 8")


def test_a_disagreement_names_both_candidates_and_is_not_remembered(module):
    x = cukiln.zeros(100, "int32")
    for _ in range(2):
        with pytest.raises(cukiln.Error) as caught:
            module["add"].tune(x, 100, grid=1, block=[128, 64])
        assert "first:  grid=1, block=128\n  second: grid=1, block=64\n" in str(caught.value)
        assert "element 64 of x is 1 with the first and 0 with the second" in str(caught.value)
        assert not x.numpy().any()


NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("dtype", "first", "second", "keywords", "complaint"),
    [
        ("float32", [1, 2], [1, 2.00001], {}, None),
        ("float32", [1, 2], [1, 2.01], {}, "element 1 of out is 2 with"),
        ("float32", [1, 2], [1, 2.01], {"rtol": 0.01}, None),
        ("float32", [1, 2], [1, 2.00001], {"rtol": 0}, "element 1"),
        ("float32", [0], [0.25], {"atol": 0.5}, None),
        ("float32", [0], [0.25], {}, "0 with the first and 0.25 with"),
        ("float32", [9, 9, 0], [9.00001, 9.00001, 1e-5], {}, None),
        ("float32", [1e30, 1e30, 1], [1e30, 1e30, 2], {}, "element 2"),
        ("float32", [NAN, 0.0, INF], [-NAN, -0.0, INF], {}, None),
        ("float32", [1], [NAN], {"atol": 1e30}, "1 with the first and nan with"),
        ("float32", [NAN], [1], {}, "nan with the first"),
        ("float32", [INF], [3e38], {}, "inf with the first"),
        ("float64", [1], [1 + 1e-13], {}, None),
        ("float64", [1], [1 + 1e-7], {}, "element 0"),
        ("float16", [1, NAN], [1.001, -NAN], {}, None),
        ("float16", [-1.5], [2**-24], {}, "-1.5 with the first and 5.96046448e-08 with"),
        ("bfloat16", [256], [258], {}, None),
        ("bfloat16", [256], [-INF], {}, "256 with the first and -inf with"),
        ("complex64", [1, 1 + 1j], [1, 1 + 1.00001j], {}, None),
        ("complex64", [1, 1 + 1j], [1, 1 + 2j], {}, "element 1"),
        ("int16", [-30000], [-30001], {"rtol": 1}, "-30000 with the first and -30001 with"),
        ("f4,i1", [(1, 1)], [(1, 2)], {}, "element 0 of out has other bytes"),
    ],
)
def test_what_counts_as_the_same_result(module, dtype, first, second, keywords, complaint):
    if dtype == "bfloat16":
        dtype = pytest.importorskip("ml_dtypes").bfloat16
    out, choices = np.full(len(first), 77, dtype), np.array(first + second, dtype)

    def tune():
        return module["pick"].tune(out, choices, out.nbytes, grid=1, block=[1, 2], **keywords)

    if complaint is None:
        assert [outcome[0].isdigit() for *_, outcome in rows(tune())] == [True, True]
    else:
        with pytest.raises(cukiln.Error, match=complaint):
            tune()


def test_variables_are_results_too(module):
    module["sums"].tune(1e-6, grid=1, block=[1, 2])
    with pytest.raises(cukiln.Error, match="of total is 2 with the first and 3 with"):
        module["sums"].tune(1.0, grid=1, block=[1, 2, 3])
    module["sums"].tune(1.0, grid=1, block=[1, 2, 3], scratch=["total"])
    assert module.variable("total").numpy() == 0


def test_scratch_may_differ_and_is_restored(module):
    out, partial = cukiln.zeros(1, "int32"), cukiln.zeros(1, "int32")
    module["widths"].tune(out, partial, grid=1, block=[1, 2], scratch=["partial"])
    assert partial.numpy() == 0
    module["widths"].tune(out, cukiln.In(np.zeros(1, "int32")), grid=1, block=[1, 2, 3])
    with pytest.raises(cukiln.Error, match="of partial"):
        module["widths"].tune(out, partial, grid=1, block=[1, 2])


def test_refuses_memory_that_it_cannot_restore():
    module = cukiln.compile(SOURCE)
    x = cukiln.zeros(4, "int32")
    box = np.array([(x.address,)], [("p", "u8")])[0]
    table = cukiln.asarray(np.array([x.address], "uint64"))
    for name, arguments, subject in [
        ("overrun", [cukiln.Pointer(x.address)], "x is"),
        ("boxed", [box, None], "box holds"),
        ("listed", [table], "rows holds"),
    ]:
        with pytest.raises(cukiln.ArgumentError, match=f"{subject} an address outside"):
            module[name].tune(*arguments, grid=1, block=[1, 2])
    module["boxed"].tune(box, x, grid=1, block=[1, 2])  # Now the array is known.
    module.variable("elsewhere").upload(np.uint64(x.address))
    with pytest.raises(cukiln.ArgumentError, match="elsewhere holds an address"):
        module["sums"].tune(0.0, grid=1, block=1)
    module["sums"].tune(0.0, grid=1, block=1, scratch=["elsewhere"])
    assert not x.numpy().any()


@pytest.mark.cpu_only
def test_a_fault_names_its_candidate(module):
    x = cukiln.zeros(4, "int32")
    with pytest.raises(cukiln.KernelFault, match="while tuning, with grid=1, block=64"):
        module["overrun"].tune(x, grid=1, block=[4, 64])
    assert not x.numpy().any()


def test_ctrl_c_ends_the_search(python, tmp_path):
    result = python("""
        import _thread, threading, cukiln
        kernel = cukiln.compile("__global__ void k(int* x) { *x = N; }", options=["-DN=0"])["k"]
        threading.Timer(0.1, _thread.interrupt_main).start()
        kernel.tune(None, grid=0, block=1, constants={"N": range(1000)})
    """)
    assert result.stderr.endswith("KeyboardInterrupt\n")
    assert len(list(tmp_path.glob("*/*"))) < 500


def test_remembers_for_one_source_problem_and_space(module):
    def is_remembered(kernel=module["add"], size=8, n=8, block=(8, 16), **keywords):
        x = np.zeros(size, "int32")
        return kernel.tune(x, n, grid=1, block=list(block), **keywords).was_remembered

    assert [is_remembered(), is_remembered()] == [False, True]
    edited = cukiln.compile(SOURCE.replace("WORK != 13", "WORK != 14"))["add"]
    for change in [{"size": 9}, {"n": 7}, {"block": (8, 32)}, {"rtol": 0}, {"kernel": edited}]:
        assert not is_remembered(**change), change
    assert is_remembered()


def test_the_next_process_neither_compiles_nor_runs_the_losers(python, tmp_path):
    program = '''
        import cukiln
        source = """__device__ volatile int one = 1;
        __global__ void k() {
            for (int i = 0; i < W;) i += one;
            printf("ran");
        }"""
        kernel = cukiln.compile(source, options=["-DW=0"])["k"]
        launch = kernel.tune(grid=1, block=1, constants={"W": [200000, 1, "oops"]})
        print("", launch.was_remembered, launch.constants, launch.table, sep="\\n")
    '''
    first = python(program)
    assert "ran" in first.stdout, first.stderr
    for entry in tmp_path.glob("*/*"):  # Only the choice stays, so every compile will show.
        if b"does not compile" not in entry.read_bytes():
            entry.unlink()
    second = python(program)
    table = first.stdout.replace("ran", "").partition("False\n")[2]
    assert second.stdout == "\nTrue\n" + table
    assert table.startswith("{'W': 1}")
    assert len(list(tmp_path.glob("*/*"))) == 3  # The module, the winner and the choice.


def test_a_damaged_or_unwritable_cache_only_means_tuning_again(module, tmp_path, monkeypatch):
    def is_remembered():
        return module["sums"].tune(0.0, grid=1, block=[1, 2]).was_remembered

    assert [is_remembered(), is_remembered()] == [False, True]
    for entry in tmp_path.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-1])
    assert [is_remembered(), is_remembered()] == [False, True]
    (tmp_path / "file").touch()
    monkeypatch.setenv("CUKILN_CACHE_DIR", str(tmp_path / "file"))
    assert [is_remembered(), is_remembered()] == [False, False]


def test_times_taken_under_a_tool_are_not_kept(module, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("NV_SANITIZER_INJECTION_PORT_BASE", "49152")
        module["sums"].tune(0.0, grid=1, block=[1, 2])
    assert not module["sums"].tune(0.0, grid=1, block=[1, 2]).was_remembered


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"block": None}, cukiln.ArgumentError, "needs block"),
        ({"over": 8}, cukiln.ArgumentError, "either grid or over"),
        ({"block": []}, cukiln.ArgumentError, "no launches to try"),
        ({"block": [1.5]}, cukiln.ArgumentError, "takes integers"),
        ({"block": 4096}, cukiln.LaunchError, "^add: block.x is 4096"),
        ({"block": [0, 4096]}, cukiln.LaunchError, "no candidate can run"),
        ({"block": range(1, 20000)}, cukiln.ArgumentError, "at most 10000"),
        ({"grid": lambda c: 1 // 0}, ZeroDivisionError, "zero"),
        ({"constants": {"WROK": [1]}}, cukiln.ArgumentError, '"WROK" is neither'),
        ({"constants": {"WORK": []}}, cukiln.ArgumentError, "no values of WORK"),
        ({"constants": {"WORK": ["1; int y"]}}, cukiln.ArgumentError, "WORK takes a number"),
        ({"constants": {"WORK": [None]}}, cukiln.ArgumentError, "not NoneType"),
        ({"constants": {"WORK": [13]}}, cukiln.CompileError, "unlucky"),
        ({"constants": [1]}, cukiln.ArgumentError, "takes a dict"),
        ({"scratch": ["y"]}, cukiln.ArgumentError, "no parameter or variable"),
        ({"rtol": NAN}, cukiln.ArgumentError, "must be finite"),
    ],
)
def test_refusals(module, keywords, error, message):
    with pytest.raises(error, match=message):
        module["add"].tune(np.zeros(8, "int32"), 8, **{"grid": 1, "block": 8, **keywords})


def test_other_refusals(module):
    with pytest.raises(cukiln.ArgumentError, match="float64"):
        module["add"].tune(np.zeros(8), 8, grid=1, block=[8, 16])
    fixed = cukiln.compile("#define N 4\n__global__ void k(int* x) { *x = N; }")["k"]
    with pytest.raises(cukiln.ArgumentError, match="#ifndef N"):
        fixed.tune(None, grid=1, block=1, constants={"N": [1]})
    with pytest.raises(cukiln.LaunchError, match="tuning"), cukiln.graph():
        module["sums"].tune(0.0, grid=1, block=7)
    with pytest.raises(cukiln.ArgumentError, match="tune it where it runs"):
        pickle.dumps(module["sums"].tune(0.0, grid=1, block=1))


def test_a_loaded_image_has_shapes_but_no_constants():
    kernel = cukiln.load("""
        .version 7.0
        .target sm_75
        .address_size 64
        .visible .global .u32 count;
        .visible .entry k(.param .u64 x) {
            .reg .b32 r; .reg .b64 p;
            ld.param.u64 p, [x];
            atom.global.add.u32 r, [count], 1;
            st.u32 [p], r;
            ret;
        }""")["k"]
    x = cukiln.full(1, 9, "int32")
    launch = kernel.tune(x, grid=1, block=1, shared_bytes=[0, 16])
    assert x.numpy() == 9
    launch(x)
    assert x.numpy() == 0
    with pytest.raises(cukiln.ArgumentError, match="has no source"):
        kernel.tune(x, grid=1, block=1, constants={"N": [1]})


@cuda.jit
def increment(x):
    i, j = cuda.grid(2)
    if i < x.shape[0] and j < x.shape[1]:
        x[i, j] += 1


@pytest.mark.parametrize("place", [np.asarray, cukiln.asarray])
def test_python_kernels_tune_their_shapes_on_strided_views(place):
    start = np.arange(120.0).reshape(10, 12)
    whole = place(start.copy())
    view = whole[::-2, 1::3]
    launch = increment.tune(view, over=view.shape, block=[(2, 2), (8, 4)])
    assert (cukiln.asarray(whole).numpy() == start).all()
    with pytest.raises(cukiln.Error, match="of x is"):
        increment.tune(view, grid=1, block=[(5, 4), (4, 4)])
    launch(view)
    start[::-2, 1::3] += 1
    assert (cukiln.asarray(whole).numpy() == start).all()
    with pytest.raises(cukiln.ArgumentError, match=r"1 \(x\): the array is read-only"):
        increment.tune(np.broadcast_to(0.0, (2, 2)), grid=1, block=1)
    with pytest.raises(cukiln.ArgumentError, match="no constants"):
        increment.tune(view, grid=1, block=1, constants={"N": [1]})


def test_a_launcher_in_a_cycle_is_collected():
    kernel = cuda.jit(increment.py_func)
    kernel.best = kernel.tune(np.zeros((1, 1)), grid=1, block=1)
    alive = weakref.ref(kernel)
    del kernel
    gc.collect()
    assert alive() is None


def test_outputs_that_hold_the_result_already_are_refused():
    kernel = cukiln.compile("__global__ void mark(int* y) { y[threadIdx.x] = 1; }")["mark"]
    with pytest.raises(cukiln.ArgumentError, match="a launch leaves y unchanged"):
        kernel.tune(cukiln.ones(64, "int32"), grid=1, block=[64, 32])


def test_constants_go_to_the_overloads_own_parameters():
    source = """
    template <class T, int TILE> __global__ void k(T* x) { *x = TILE; }
    template <int TILE, int EACH> __global__ void k(int* x, int n) { *x = TILE * 100 + EACH; }"""
    x = np.zeros(1, "int32")
    cukiln.compile(source)["k<1, 2>"].tune(x, 0, constants={"TILE": [5]}, grid=1, block=1)(x, 0)
    assert x[0] == 502
    with pytest.raises(cukiln.ArgumentError, match="overloads have different template parameters"):
        cukiln.compile(source.replace(", int n", ""))["k<1, 2>"].tune(
            x, constants={"TILE": [5]}, grid=1, block=1
        )


def test_a_default_is_never_frozen_behind_a_constant():
    source = "template <int A = 2, int B = 2 * A, int C = 1> __global__ void k(int* x) { *x = B; }"
    kernel, x = cukiln.compile(source)["k<2>"], np.zeros(1, "int32")
    kernel.tune(x, constants={"A": [5]}, grid=1, block=1)(x)
    assert x[0] == 10
    with pytest.raises(cukiln.ArgumentError, match="the default of B may follow"):
        kernel.tune(x, constants={"A": [5], "C": [1]}, grid=1, block=1)


def test_a_macro_that_is_only_asked_about_later_is_refused():
    source = "#define N 2\n#if defined(N)\n#endif\n__global__ void k(int* x) { *x = N; }"
    with pytest.raises(cukiln.ArgumentError, match="the source defines N itself"):
        cukiln.compile(source)["k"].tune(None, constants={"N": [8]}, grid=1, block=1)


def test_addresses_in_64_bit_integers_are_refused():
    source = "__global__ void k(const long long* table, unsigned long long one) {}"
    kernel, hidden = cukiln.compile(source)["k"], cukiln.zeros(1, "int32")
    for table, one in ([hidden.address], 0), ([0], hidden.address):
        with pytest.raises(cukiln.ArgumentError, match="holds an address"):
            kernel.tune(np.int64(table), one, grid=1, block=1)


@pytest.mark.parametrize(
    "space", [{"grid": range(1, 10**15)}, {"constants": {"WORK": range(10**15)}}]
)
def test_a_huge_range_is_refused_without_being_listed(module, space):
    with pytest.raises(cukiln.ArgumentError, match="at most 10000 candidates"):
        module["add"].tune(None, 0, **{"grid": 1, "block": 1, **space})
