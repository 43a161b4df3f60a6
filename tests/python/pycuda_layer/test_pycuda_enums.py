import copy
import pickle
import re
from importlib.metadata import distribution

import pytest

from cukiln.compat.pycuda import _enums as enums

# Each class, with its tag in cuda.h and the prefix that its members leave out.
ENUMS = {
    "address_mode": ("CUaddress_mode", "CU_TR_ADDRESS_MODE_"),
    "array_cubemap_face": ("CUarray_cubemap_face", "CU_CUBEMAP_FACE_"),
    "array_format": ("CUarray_format", "CU_AD_FORMAT_"),
    "compute_mode": ("CUcomputemode", "CU_COMPUTEMODE_"),
    "ctx_flags": ("CUctx_flags", "CU_CTX_"),
    "device_attribute": ("CUdevice_attribute", "CU_DEVICE_ATTRIBUTE_"),
    "event_flags": ("CUevent_flags", "CU_EVENT_"),
    "filter_mode": ("CUfilter_mode", "CU_TR_FILTER_MODE_"),
    "func_cache": ("CUfunc_cache", "CU_FUNC_CACHE_"),
    "function_attribute": ("CUfunction_attribute", "CU_FUNC_ATTRIBUTE_"),
    "graphics_register_flags": ("CUgraphicsRegisterFlags", "CU_GRAPHICS_REGISTER_FLAGS_"),
    "ipc_mem_flags": ("CUipcMem_flags", "CU_IPC_MEM_"),
    "jit_fallback": ("CUjit_fallback", "CU_"),
    "jit_input_type": ("CUjitInputType", "CU_JIT_INPUT_"),
    "jit_option": ("CUjit_option", "CU_JIT_"),
    "jit_target": ("CUjit_target", "CU_TARGET_"),
    "limit": ("CUlimit", "CU_LIMIT_"),
    "mem_attach_flags": ("CUmemAttach_flags", "CU_MEM_ATTACH_"),
    "memory_type": ("CUmemorytype", "CU_MEMORYTYPE_"),
    "pointer_attribute": ("CUpointer_attribute", "CU_POINTER_ATTRIBUTE_"),
    "shared_config": ("CUsharedconfig", "CU_SHARED_MEM_CONFIG_"),
}
HOLDERS = {
    "array3d_flags": "CUDA_ARRAY3D_",
    "host_alloc_flags": "CU_MEMHOSTALLOC_",
    "mem_host_register_flags": "CU_MEMHOSTREGISTER_",
}
# What earlier releases of cuda.h had.
DROPPED = {
    "CU_COMPUTEMODE_EXCLUSIVE": 1,
    "CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS": 92,
    **{f"CU_TARGET_COMPUTE_{n}": n for n in (10, 11, 12, 13, 20, 21, 101)},
}


@pytest.fixture(scope="module")
def header():
    path = distribution("nvidia-cuda-runtime").locate_file("nvidia/cu13/include/cuda.h")
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text("latin-1"), flags=re.S)


@pytest.fixture(scope="module")
def macros(header):
    found = re.findall(r"#\s*define (CU\w+) +(-?(?:0x[\da-fA-F]+|\d+))\s*$", header, re.M)
    return {name: int(value, 0) for name, value in found}


@pytest.mark.parametrize("name", ENUMS)
def test_members_have_the_values_of_cuda_h(name, header, macros):
    tag, prefix = ENUMS[name]
    body = re.search(rf"enum {tag}_enum\s*\{{(.*?)\}}", header, re.S)[1]
    known, value = {**macros, **DROPPED}, -1
    for constant, terms in re.findall(r"(CU_\w+)\s*(?:=([^,]+))?", re.sub("#.*", "", body)):
        terms = re.findall(r"\w+", terms)
        value = sum(known[t] if t in known else int(t, 0) for t in terms) if terms else value + 1
        known[constant] = value
    ours = getattr(enums, name).names
    assert ours
    assert ours == {member: known[prefix + member] for member in ours}


def test_plain_constants_have_the_values_of_cuda_h(macros):
    for name, prefix in HOLDERS.items():
        ours = {k: v for k, v in vars(getattr(enums, name)).items() if not k.startswith("_")}
        assert ours
        assert ours == {member: macros[prefix + member] for member in ours}
    for name in ("TRSA_OVERRIDE_FORMAT", "TRSF_READ_AS_INTEGER", "TRSF_NORMALIZED_COORDINATES"):
        assert getattr(enums, name) == macros[f"CU_{name}"]
    assert macros["CU_PARAM_TR_DEFAULT"] == enums.TR_DEFAULT


def test_every_class_is_exported():
    classes = {name for name in enums.__all__ if name.islower()}
    assert classes == {*ENUMS, *HOLDERS, "profiler_output_mode"}
    assert enums.profiler_output_mode.names == {"KEY_VALUE_PAIR": 0, "CSV": 1}


def test_a_member_is_an_int_that_prints_as_its_name():
    warp = enums.device_attribute.WARP_SIZE
    assert isinstance(warp, enums.device_attribute)
    assert {10: "found"}[warp] == "found"
    assert [str(warp), f"{warp}", warp.name] == ["WARP_SIZE"] * 3
    assert f"{warp:>10}|{warp:03d}|{warp:#x}" == " WARP_SIZE|010|0xa"
    assert repr(warp) == "pycuda._driver.device_attribute.WARP_SIZE"
    assert enums.event_flags.DISABLE_TIMING | enums.event_flags.INTERPROCESS == 6


def test_a_class_takes_any_value():
    assert enums.compute_mode(0) is enums.compute_mode.DEFAULT
    assert enums.compute_mode.values[2] is enums.compute_mode.names["PROHIBITED"]
    other = enums.compute_mode(77)
    assert (other, str(other), repr(other)) == (77, "77", "pycuda._driver.compute_mode(77)")
    assert 77 not in enums.compute_mode.values


def test_an_alias_equals_the_member_that_replaced_it():
    attribute = enums.device_attribute
    assert str(attribute(attribute.SHARED_MEMORY_PER_BLOCK)) == "MAX_SHARED_MEMORY_PER_BLOCK"
    assert str(attribute(attribute.REGISTERS_PER_BLOCK)) == "MAX_REGISTERS_PER_BLOCK"
    assert str(enums.ctx_flags(enums.ctx_flags.BLOCKING_SYNC)) == "SCHED_BLOCKING_SYNC"


@pytest.mark.parametrize(
    "member", [enums.limit.STACK_SIZE, enums.ctx_flags.BLOCKING_SYNC, enums.limit(99)]
)
def test_members_pickle_and_copy(member):
    for again in (pickle.loads(pickle.dumps(member)), copy.deepcopy(member)):
        assert (again, repr(again)) == (member, repr(member))
