"""Finding kernels, their signatures and variables; options; errors."""

import numpy as np
import pytest

import cukiln


def signatures(source, **keywords):
    module = cukiln.compile(source, **keywords)
    assert module.log == ""
    return [kernel.signature for kernel in module.kernels]


def result_of(kernel, dtype=np.int32):
    out = np.zeros(1, dtype)
    kernel[1, 1](out)
    return out[0]


def value_of(expression, **keywords):
    source = f"__global__ void k(int* out) {{ *out = {expression}; }}"
    return result_of(cukiln.compile(source, **keywords)["k"])


def error_from(source, **keywords):
    with pytest.raises(cukiln.CompileError) as caught:
        cukiln.compile(source, **keywords)
    message = str(caught.value)
    assert "__cukiln" not in message
    assert "__nv_name_map" not in message
    return message


@pytest.mark.parametrize("linkage", ["", 'extern "C"', "static"])
def test_a_signature_has_names_and_resolved_types(linkage):
    source = f"""
        typedef float real;
        struct Pair {{ int a, b; }};
        struct Opaque;
        {linkage} __global__ void __launch_bounds__(64) k(
            const real* __restrict__ x, size_t n, unsigned, Pair pair, Opaque* handle,
            real rows[][3], float* const* table, int (*f)(int), const float4& v, int last = 1 < 2)
        {{}}"""
    assert signatures(source) == [
        "k(const float* x, unsigned long n, unsigned int, Pair pair, Opaque* handle, "
        "float (*rows)[3], float* const* table, int (*f)(int), const float4& v, int last)"
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("", []),
        ("namespace a::b { __global__ void k(void) {} }", ["a::b::k()"]),
        ("namespace a { namespace { __global__ void k(int n) {} } }", ["a::k(int n)"]),
        ('namespace a { extern "C" { __global__ void k(int n) {} } }', ["a::k(int n)"]),
        ("namespace a { __global__ void k(int); } __global__ void a::k(int n) {}", ["a::k(int n)"]),
        ("__global__ void b() {} __global__ void a() {}", ["b()", "a()"]),
        ("__global__ void only_declared(int);", []),
        ('// __global__ void a() {}\n__device__ char s[] = R"(" __global__ void b() {})";', []),
        ("#if 0\nit's __global__ void k(int a) {}\n#else\n__global__ void k(int b) {}\n#endif",
         ["k(int b)"]),
        ("#ifdef NO\n__global__ void a() {}\n#endif\nstatic __global__ void b() {}", ["b()"]),
        ("#ifdef NO\n__global__ void k(int i) {}\n#else\n__global__ void k(float f) {}\n#endif",
         ["k(float f)"]),
        ("static __global__ void k(int i) {} static __global__ void k(float f) {}",
         ["k(int i)", "k(float f)"]),
        ('#define K(n) extern "C" __global__ void n(const short*) {}\nK(k)', ["k(const short*)"]),
        ("#define KERNEL static __global__ void\nKERNEL k(int n) {}", ["k(int n)"]),
        ('#define NAME k\nextern "C" __global__ void NAME(int n) {}', ["k(int n)"]),
        ("template <class T> __global__ void k(T x) {} template __global__ void k(int);",
         ["k<int>(int x)"]),
        ('#define T 1\n#define N 2\n#define type 3\nextern "C" __global__ void k(int n) {}',
         ["k(int n)"]),
        ('extern "C" __global__ void k(int n) {} // \\', ["k(int n)"]),
        ('__device__ void k(); extern "C" __global__ void k(float* x) {}', ["k(float* x)"]),
        ("[[deprecated]] __global__ void k(int n) {}", ["k(int n)"]),
    ],
)  # fmt: skip
def test_kernels_are_found_however_they_are_written(source, expected):
    assert signatures(source) == expected


@pytest.mark.parametrize("standard", ["03", "11", "20"])
def test_every_language_standard(standard):
    source = "#include <cmath>\n#include <cstdint>\nstatic __global__ void k(int32_t n) {}"
    assert signatures(source, options=[f"-std=c++{standard}"]) == ["k(int n)"]


def test_a_kernel_with_a_very_long_symbol_is_still_found_by_name():
    name = "S" * 1100
    module = cukiln.compile(
        f"struct {name} {{ int i; }}; __global__ void k({name}* s) {{ s->i = 3; }}"
    )
    assert module["k"].name == "k"


def test_an_overload_is_picked_by_its_types():
    module = cukiln.compile("""
        __global__ void k(int* out) { *out = 1; }
        __global__ void k(float* out) { *out = 2; }""")
    assert result_of(module["k(int*)"]) == 1
    assert result_of(module["k(float*)"], np.float32) == 2


def test_an_enum_is_checked_even_in_a_kernel_that_a_macro_made():
    kernel = cukiln.compile("""
        enum class Level : unsigned char {};
        #define MAKE(name) __global__ void name(int* out, Level level) { *out = int(level); }
        MAKE(k)""")["k"]
    out = np.zeros(1, np.int32)
    kernel[1, 1](out, 255)
    assert out[0] == 255
    with pytest.raises(cukiln.ArgumentError, match="256"):
        kernel[1, 1](out, 256)


@pytest.fixture(scope="module")
def templates():
    return cukiln.compile("""struct Empty {};
        namespace ns {
        template <class T, int N = 7> __global__ void fill(T* out) { *out = N; }
        }
        template <class T> __device__ T helper() { return 0; }""")


def test_a_template_is_instantiated_by_name(templates):
    assert templates["ns::fill<float>"].signature == "ns::fill<float, 7>(float* out)"
    assert result_of(templates["ns::fill<short, (3 > 2) + 1>"], np.int16) == 2


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("ns::fill<Missing>", cukiln.CompileError, '"Missing" is undefined'),
        ("ns::fill<Empty>", cukiln.CompileError, r"kernel.cu\(3\): error"),
        ("helper<int>", cukiln.CompileError, "__global__"),
        ("ns::fill<int>\n#error", cukiln.ArgumentError, "not the name of a kernel"),
    ],
)
def test_a_bad_instantiation(templates, name, error, message):
    with pytest.raises(error, match=message) as caught:
        templates[name]
    assert "__nv_name_map" not in str(caught.value)


def test_variables_have_their_dtype_and_shape():
    module = cukiln.compile("""
        __device__ double scale = 2.5;
        namespace ns { __constant__ short2 table[2][3] = {{{1, 2}}}; }
        __device__ float (*rows[5])[3];
        __global__ void k() {}""")
    assert module.variable("scale").numpy() == 2.5
    table = module.variable("ns::table").numpy()
    assert (table.dtype, table.shape, table[0, 0].tolist()) == (np.int16, (2, 3, 2), [1, 2])
    rows = module.variable("rows").numpy()
    assert (rows.dtype, rows.shape) == (np.uint64, (5,))
    for name in ["missing", "k"]:
        with pytest.raises(cukiln.ArgumentError, match=f'variable "{name}"'):
            module.variable(name)


def test_a_variable_in_an_anonymous_namespace_is_the_one_that_kernels_see():
    module = cukiln.compile("""namespace {
        __device__ int count;
        __global__ void bump() { ++count; }
        template <class T> __global__ void read(T* out) { *out = count; }
        }""")
    module.variable("count").upload(np.array(41, np.int32))
    module["bump"][1, 1]()
    assert result_of(module["read<int>"]) == 42


@pytest.mark.parametrize(
    "options",
    [
        ["-DN=3"],
        ["-D", "N=3"],
        ["--define-macro", "N=1 + 2"],
        ["-DN=3", "-O3", "-Xcompiler", "-fPIC", "--expt-relaxed-constexpr", "-rdc=false"],
        ["-DN=3", "-arch=sm_52", "-gencode", "arch=compute_120a,code=sm_120a"],
        ["-DN=3", "-lineinfo", "--use_fast_math", "-std", "c++17", "-maxrregcount", "64"],
    ],
    ids=" ".join,
)
def test_options_in_nvccs_spellings(options):
    assert value_of("N", options=options) == 3


def test_a_macro_can_be_undefined():
    assert '"N" is undefined' in error_from("__device__ int n = N;", options=["-DN=3", "-UN"])


@pytest.mark.parametrize("option", ["--no-such-option", "-rdc=maybe", "-optix-ir", "-I"])
def test_a_bad_option_is_named(option):
    assert option in error_from("__global__ void k() {}", options=[option])


def test_an_error_shows_the_users_file_line_and_text():
    message = error_from("\n__global__ void k(int* p) {\n  *p = oops + 1;\n}", name="my é.cu")
    assert message.startswith('my é.cu(3): error: identifier "oops" is undefined')
    assert "*p = oops + 1;" in message


@pytest.mark.parametrize(
    "source",
    [
        "__global__ void k() {",
        "__global__ void k(Unknown u) {}",
        "__global__ void k() {} /*",
        "namespace a { __global__ void k() {}",
        "__global__ void k(((<[ {",
    ],
)
def test_broken_source_is_reported_in_its_own_terms(source):
    assert "kernel.cu" in error_from(source)


def test_warnings_go_to_the_log():
    log = cukiln.compile("__global__ void k() {\n int unused; }").log
    assert log.startswith("kernel.cu(2): warning")


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("int main() { return 0; }", "main()"),
        ("#include <iostream>", "<iostream>"),
        ("#include <vector>", "<vector>"),
        ("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }", "main()"),
        ("void get(void* p) { cudaMemcpy(p, p, 4, cudaMemcpyDeviceToHost); }", "cudaMemcpy"),
        ("__host__ int f() { return 1; }", "__host__ function"),
    ],
)
def test_host_code_is_refused_by_name(source, named):
    quoted, _, explanation = error_from(source).partition("This source has host code:")
    assert source.splitlines()[-1] in quoted
    assert named in explanation


def test_host_code_that_is_left_out_does_no_harm():
    source = """
        __global__ void k() {}
        #ifndef __CUDACC_RTC__
        #include <iostream>
        int main() { k<<<1, 1>>>(); }
        #endif"""
    assert signatures(source) == ["k()"]


def test_compiling_leaves_the_locale_alone(python):
    result = python(
        """
        import locale, cukiln
        locale.setlocale(locale.LC_ALL, "C")
        cukiln.compile("__global__ void in_the_c_locale() {}")
        print(locale.setlocale(locale.LC_ALL))
        locale.setlocale(locale.LC_ALL, "C.UTF-8")
        cukiln.compile("__global__ void in_another_locale() {}")
        print(locale.setlocale(locale.LC_ALL))
        """,
        LC_ALL="C.UTF-8",
    )
    assert result.stdout.split() == ["C", "C.UTF-8"], result.stderr


def test_a_wrong_toolkit_root_is_not_passed_over(python, tmp_path):
    result = python("import cukiln; cukiln.compile('')", CUKILN_CUDA_ROOT=tmp_path)
    assert f'SetupError: CUKILN_CUDA_ROOT is "{tmp_path}"' in result.stderr


@pytest.mark.parametrize("joined", ["-DA=1 -DV=2", "-Iinc -DV=2", "-arch=sm_80 --use_fast_math"])
def test_options_joined_in_one_item_are_refused(joined):
    with pytest.raises(cukiln.CompileError, match="several options"):
        cukiln.compile("", options=[joined])


def test_a_users_header_in_a_toolkits_folder_is_found(tmp_path):
    (tmp_path / "cuda_runtime_api.h").write_text("#error not this toolkit")
    (tmp_path / "mine.h").write_text("#include <cuda_runtime_api.h>\n__device__ int v = 3;")
    assert cukiln.compile("#include <mine.h>", include_dirs=[tmp_path]).variable("v").numpy() == 3


@pytest.mark.parametrize(
    "body",
    [
        "int64_t n = 7; *out = min(n, 4L);",
        "size_t n = 4; uint64_t* same = &n; *out = *same;",
        "long long n = 4; int64_t* same = &n; *out = *same;",
        "register int n = 4; *out = n;",
        "int\u3000n =\u00a04;\u200b *out = n;",
    ],
)
def test_habits_that_nvcc_or_a_web_page_allow(body):
    kernel = cukiln.compile(f"#include <stdint.h>\n__global__ void k(int* out) {{ {body} }}")["k"]
    out = np.zeros(1, np.int32)
    kernel[1, 1](out)
    assert (out[0], kernel.signature) == (4, "k(int* out)")


def test_a_host_header_points_to_its_device_twin():
    with pytest.raises(cukiln.CompileError, match="<cuda/std/complex>"):
        cukiln.compile("#include <complex>")
