import struct

import numpy as np
import pytest

import cukiln
from cukiln.compat.pycuda import _dtypes, tools
from cukiln.compat.pycuda._vectors import VECTORS
from cukiln.compat.pycuda.compyte import dtypes as compyte_dtypes

POINT = np.dtype([("x", "f4"), ("y", "f4")])


@pytest.fixture(autouse=True)
def _private_registry(monkeypatch):
    monkeypatch.setattr(_dtypes, "_dtypes", _dtypes._dtypes.copy())
    monkeypatch.setattr(_dtypes, "_names", _dtypes._names.copy())


def test_the_compiler_agrees_with_every_registered_type():
    facts = {}
    for name, dtype in _dtypes._dtypes.items():
        if "complex" in name:
            continue
        facts[f"sizeof({name})"] = dtype.itemsize
        scalars = {f"decltype({name}::{field})": dtype[field] for field in dtype.names or ()}
        for field in dtype.names or ():
            facts[f"(char*)&(({name}*)out)->{field} - (char*)out"] = dtype.fields[field][1]
        for scalar, kind in (scalars or {name: dtype}).items():
            facts[f"(double)({scalar})(one / 2) == 0.5"] = kind.kind == "f"
            facts[f"(double)({scalar})(int)-one < 0"] = kind.kind in "if"
    body = "".join(f"out[{i}] = {fact};\n" for i, fact in enumerate(facts))
    kernel = cukiln.compile(f"""
        #include <cuda_fp16.h>
        #include <stddef.h>
        #include <stdint.h>
        __global__ void ask(int* out, float one) {{ {body} }}""")["ask"]
    answers = np.zeros(len(facts), np.int32)
    kernel[1, 1](answers, 1.0)
    assert dict(zip(facts, answers.tolist(), strict=True)) == facts


@pytest.mark.parametrize(
    ("dtype", "name"),
    [
        (bool, "bool"),
        (np.int8, "signed char"),
        (np.uint32, "unsigned"),
        (np.int64, "long"),
        (np.ulonglong, "unsigned long"),
        (np.float16, "__half"),
        ("float32", "float"),
        (np.complex64, "pycuda::complex<float>"),
        (np.complex128, "pycuda::complex<double>"),
        (VECTORS["uchar4"], "uchar4"),
    ],
)
def test_dtypes_and_c_names_map_both_ways(dtype, name):
    assert tools.dtype_to_ctype(dtype) == name
    assert tools.get_or_register_dtype(name) == dtype


def test_the_texture_typedefs_replace_only_floating_types():
    names = [tools.dtype_to_ctype(code, with_fp_tex_hack=True) for code in "fdFDi"]
    assert names == ["fp_tex_float", "fp_tex_double", "fp_tex_cfloat", "fp_tex_cdouble", "int"]


@pytest.mark.parametrize("dtype", [None, POINT, ">f4", object, np.longdouble])
def test_a_dtype_with_no_c_name_is_refused(dtype):
    with pytest.raises(ValueError, match="dtype"):
        tools.dtype_to_ctype(dtype)


def test_a_registered_struct_keeps_its_first_name():
    with pytest.raises(ValueError, match="unknown type 'point'"):
        tools.get_or_register_dtype("point")
    assert tools.get_or_register_dtype(["point", "point_t"], POINT) == POINT
    tools.get_or_register_dtype("later", POINT)
    assert tools.dtype_to_ctype(POINT) == "point"
    assert tools.get_or_register_dtype(["later", "point_t"]) == POINT
    assert tools.parse_c_arg("struct point *p").declarator() == "point *p"
    with pytest.raises(ValueError, match="different types"):
        tools.get_or_register_dtype(["point", "int"])


def test_a_taken_name_is_refused_and_nothing_changes():
    with pytest.raises(RuntimeError, match="'float' is already registered"):
        tools.get_or_register_dtype(["point", "float"], POINT)
    with pytest.raises(ValueError, match="unknown type"):
        tools.get_or_register_dtype("point")


def test_a_program_may_register_what_pycuda_lacks_in_its_own_way():
    tools.get_or_register_dtype("half", np.uint16)
    assert tools.parse_c_arg("half h").dtype == np.uint16
    with pytest.deprecated_call():
        tools.register_dtype(np.float16, "my_half")
    assert tools.dtype_to_ctype(np.float16) == "my_half"


def test_the_old_way_to_register_asks_before_aliasing():
    with pytest.deprecated_call(), pytest.raises(RuntimeError, match="already registered"):
        tools.register_dtype(np.float32, "real")
    with pytest.deprecated_call():
        tools.register_dtype(np.float32, "real", alias_ok=True)
    assert compyte_dtypes.get_or_register_dtype("real") == np.float32
    assert compyte_dtypes.dtype_to_ctype(np.float32) == "float"
    assert compyte_dtypes.register_dtype is tools.register_dtype


@pytest.mark.parametrize(
    ("text", "declarator", "code"),
    [
        ("float a", "float a", "f"),
        (" const\tfloat*__restrict__ x_1\n", "float *x_1", "P"),
        ("double const * const constant", "double *constant", "P"),
        ("volatile int flags[]", "int *flags", "P"),
        ("int flags [ 4 ] /* on * off */", "int *flags", "P"),
        ("long unsigned int n", "unsigned long n", "L"),
        ("unsigned n", "unsigned n", "I"),
        ("signed n", "int n", "i"),
        ("char unsigned c", "unsigned char c", "B"),
        ("short int s", "short s", "h"),
        ("long long int n", "long n", "q"),
        ("std::size_t n", "unsigned long n", "L"),
        ("pycuda::complex< float > z", "pycuda::complex<float> z", "F"),
        ("pycuda::complex<double>*z", "pycuda::complex<double> *z", "P"),
        ("float3 v", "float3 v", "12s"),
    ],
)
def test_parses_parameters_as_people_write_them(text, declarator, code):
    argument = tools.parse_c_arg(text)
    assert isinstance(argument, tools.VectorArg if code == "P" else tools.ScalarArg)
    assert (argument.declarator(), argument.struct_char) == (declarator, code)
    assert tools.get_arg_type(text) == code


@pytest.mark.parametrize("text", ["", "float", "float *", "float **x", "float *x[]", "int &x"])
def test_what_is_not_a_parameter_is_refused(text):
    with pytest.raises(ValueError, match="couldn't parse"):
        tools.parse_c_arg(text)


def test_an_unknown_type_is_named():
    with pytest.raises(ValueError, match="unknown type 'long double'"):
        tools.parse_c_arg("long double *x")


def test_arguments_can_be_made_by_hand():
    scalar = tools.ScalarArg(np.int16, "n")
    assert isinstance(scalar, tools.Argument)
    assert (scalar.name, scalar.dtype, struct.calcsize(scalar.struct_char)) == ("n", np.int16, 2)
    assert repr(tools.VectorArg("f4", "x")) == "VectorArg('x', float32)"
