"""SourceModule: the extern "C" block, headers, errors and warnings."""

import re

import numpy as np
import pytest

from cukiln.compat.pycuda import _sources, compiler, driver
from cukiln.compat.pycuda.compiler import SourceModule

pytestmark = pytest.mark.filterwarnings("error")


def stored_by(module, name="k", dtype=np.int32):
    out = np.zeros(1, dtype)
    module.get_function(name)(driver.Out(out), block=(1, 1, 1))
    return out[0]


def entries(source, **keywords):
    ptx = compiler.compile(source, target="ptx", **keywords)
    return re.findall(r"\.entry (\w+)", ptx.decode())


def error_from(source, **keywords):
    with pytest.raises(driver.CompileError) as caught:
        SourceModule(source, **keywords)
    return caught.value


def test_kernels_have_c_names_and_checked_signatures():
    source = "#define N 3\n__global__ void k(int *out) { *out = N; } // no line break \\"
    module = SourceModule(source)
    assert isinstance(module, compiler.CudaModule)
    assert isinstance(module.module, driver.Module)
    assert stored_by(module) == 3
    assert entries(source) == ["k"]
    assert entries(source, no_extern_c=True) == ["_Z1kPi"]
    assert _sources.prepare(source).load()["k"].signature == "k(int* out)"


@pytest.mark.parametrize(
    "escape", ['extern "C++" { TEMPLATE }', '} TEMPLATE extern "C" {'], ids=["nested", "unbalanced"]
)
def test_escapes_from_the_block(escape):
    template = "template <class T> __device__ T twice(T x) { return 2 * x; }"
    source = escape.replace("TEMPLATE", template) + "\n__global__ void k(int* p) { *p = twice(4); }"
    assert stored_by(SourceModule(source)) == 8
    assert _sources.prepare(source).load()["k"].signature == "k(int* p)"
    assert entries(source) == ["k"]


@pytest.mark.parametrize(
    "helpers",
    [
        "template <class T> __device__ T f(T x) { return x + 1; }",
        "__device__ int f(int x) { return x + 1; } __device__ float f(float) { return 0; }",
    ],
    ids=["template", "overload"],
)
def test_a_source_that_cannot_be_in_the_block_is_compiled_outside(helpers):
    source = helpers + "__device__ int base = 4; __global__ void k(int* p) { *p = f(base); }"
    assert stored_by(SourceModule(source)) == 5
    assert _sources.prepare(source).load().variable("base").numpy() == 4


def test_includes_leave_the_names_alone(tmp_path):
    (tmp_path / "mine.h").write_text(
        "#include <cmath>\n__global__ void theirs(float* p) { *p = std::sqrt(16); }"
    )
    headers = (
        "stdio.h cstdio math.h stdlib.h stdint.h assert.h algorithm cuda.h cuda_runtime.h "
        "cuComplex.h math_constants.h iostream vector pycuda-complex-impl.hpp pycuda-helpers.hpp"
    )
    source = "".join(f"#include <{header}>\n" for header in headers.split())
    source += """#include "mine.h"
        using namespace std;
        __global__ void k(float* p) { *p = abs(pycuda::complex<float>(3, 4)); }"""
    assert entries(source, include_dirs=[tmp_path]) == ["theirs", "k"]
    assert stored_by(SourceModule(source, include_dirs=[tmp_path]), dtype=np.float32) == 5


def test_curand_with_and_without_the_block():
    kernel = """__global__ void k(unsigned* out) {
        curandStatePhilox4_32_10_t state;
        curand_init(0, 0, 0, &state);
        *out = curand(&state);
    }"""
    inside = SourceModule(f"#include <curand_kernel.h>\n{kernel}")
    outside = SourceModule(f'#include <curand_kernel.h>\nextern "C" {kernel}', no_extern_c=True)
    # The known answer of Philox4x32-10 for a zero counter and key.
    assert stored_by(inside, dtype=np.uint32) == stored_by(outside, dtype=np.uint32) == 0x6627E8D5


def test_what_nvcc_gives_with_no_include():
    module = SourceModule("""__global__ void k(int* p) {
        uint a = INT_MAX / UCHAR_MAX; ushort b = CHAR_BIT; size_t c = sizeof(ptrdiff_t);
        int64_t d = RAND_MAX > 0; assert(p != NULL);
        static_assert(std::numeric_limits<u_char>::digits == 8 && std::is_same<u_int, uint>::value);
        if (!p) printf("%f", pow(2, 3) + HUGE_VAL + NAN + clock());
        *p = b + c + d + (a > 0) + int(M_PI) + isinf(INFINITY) + std::abs(-2) + std::max(1, 2);
    }""")
    assert stored_by(module) == 8 + 8 + 1 + 1 + 3 + 1 + 2 + 2


def test_a_source_may_define_those_names_itself():
    source = "#define M_PI 4\ntypedef unsigned uint;\n__global__ void k(uint* p) { *p = M_PI; }"
    assert stored_by(SourceModule(source), dtype=np.uint32) == 4


def test_the_error_has_its_parts():
    error = error_from("__global__ void k() {\n  undeclared = 1;\n}", options=["-DA=1"])
    assert error.stderr.startswith('kernel.cu(2): error: identifier "undeclared" is undefined')
    assert (error.msg, error.stdout) == ("compilation of kernel.cu failed", "")
    assert error.command_line == ["nvrtc", "-DA=1", "kernel.cu"]
    assert error.stderr in str(error)


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("template <class T> T f(T x) { return x; }\n\nint g() { return oops; }", 3),
        ('}\ntemplate <class T> T f(T x) { return x; }\nextern "C" {\nint g() { return oops; }', 4),
        ("__global__ void k() {}\n}\n", 2),
        ('}\nextern "C" {\n#include <absent.h>\n', 3),
    ],
    ids=["template", "unbalanced", "stray brace", "missing header"],
)
def test_only_the_users_own_error_is_reported(source, line):
    assert re.findall(r"(\S+): (?:catastrophic )?error", error_from(source).stderr) == [
        f"kernel.cu({line})"
    ]


@pytest.mark.cpu_only
def test_a_fault_shows_the_users_line(python):
    result = python("""
        import cukiln
        from cukiln.compat.pycuda import _sources
        text = "#include <stdio.h>\\n__global__ void k(int* p) {\\n  p[9] = 1;\\n}"
        _sources.prepare(text).load()["k"][1, 1](cukiln.zeros(1, "int32"))
        cukiln.synchronize()""")
    assert re.search(r"kernel\.cu\W3\b", result.stderr)
    assert "p[9] = 1;" in result.stderr


@pytest.mark.parametrize(
    "source",
    [
        "texture<float, 2> image;",
        "surface<void, 2> image;",
        "#include <pycuda-helpers.hpp>\n__device__ float f() { return fp_tex1Dfetch(0, 0); }",
    ],
)
def test_texture_references_say_what_replaces_them(source):
    assert "Pass the data as a pointer" in error_from(source).stderr


def test_waiting_on_the_device_says_what_replaces_it():
    error = error_from("__global__ void k() { cudaDeviceSynchronize(); }")
    assert "cudaStreamTailLaunch" in error.stderr


def test_using_a_host_header_is_refused_by_name():
    error = error_from("#include <iostream>\n__global__ void k() { std::cout << 1; }")
    assert "host code: std::cout" in error.stderr


def test_too_much_shared_data():
    source = """__global__ void NAME(int* p) {
        __shared__ int s[COUNT]; s[*p] = 7; __syncthreads(); *p = s[*p * 2]; }"""
    error = error_from(source, options=["-DNAME=k", "-DCOUNT=12289"])
    assert "'k' uses too much shared data" in error.stderr
    SourceModule(source.replace("NAME", "k") + source, options=["-DCOUNT=12288"])


def test_too_much_constant_data():
    error = error_from("__constant__ int c[16385]; __global__ void k(int* p) { *p = c[*p]; }")
    assert "too much global constant data" in error.stderr


def test_output_is_a_warning_at_the_callers_line():
    source = "__global__ void k() {\n  int unused;\n}"
    for make in SourceModule, compiler.compile:
        with pytest.warns(UserWarning, match=r'(?s)succeeded.*kernel.cu\(2\).*"unused"') as caught:
            make(source)
        assert [warning.filename for warning in caught] == [__file__]
    SourceModule(source, options=["-w"])


@pytest.mark.parametrize(
    "keywords", [{"source": None}, {"options": "-O3"}, {"options": [3]}, {"include_dirs": "."}]
)
def test_arguments_of_the_wrong_type(keywords):
    with pytest.raises(TypeError, match="must be|expected"):
        SourceModule(**{"source": "", **keywords})


def test_sources_as_files_hold_them():
    text = "#define V 6 // é\r\n__global__ void k(int* p) { *p = V; }\r\n"
    for source in "\ufeff" + text, text.encode("utf-16"), text.encode("cp1252"):
        assert stored_by(SourceModule(source)) == 6


def test_thrusts_complex_numbers():
    source = """#include <thrust/complex.h>
        __global__ void k(float* p) { *p = abs(thrust::complex<float>(3, 4)); }"""
    is_old = (
        "#include <thrust/version.h>\n__global__ void k(int* p) { *p = THRUST_VERSION < 300100; }"
    )
    if stored_by(SourceModule(is_old)):
        pytest.skip("needs a later Thrust than CUDA 13.0's")
    assert stored_by(SourceModule(source), dtype=np.float32) == 5
