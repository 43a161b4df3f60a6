"""Show the properties of each GPU, as NVIDIA's deviceQuery does, and of the CPU device."""

import argparse
from collections.abc import Callable
from typing import Any

import cukiln
from cukiln import _core
from cukiln._terminal import Styled, print_json, print_line, print_table, size_text


def _yes_or_no(value: bool) -> str:
    return "yes" if value else "no"


def _megahertz(kilohertz: int) -> str:
    return f"{kilohertz / 1000:.0f} MHz"


def _size(count: int) -> str:
    return size_text(count) + (f" ({count} bytes)" if count >= 1024 else "")


def _extents(values: list[int]) -> str:
    return " x ".join(map(str, values))


def _layers(values: list[int]) -> str:
    return f"{_extents(values[:-1])}, {values[-1]} layers"


# Each property's label, and how its value is written.
_ROWS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "driver_cuda_version": ("Driver's CUDA version", str),
    "compute_capability": ("Compute capability", str),
    "architecture": ("Architecture", str),
    "uuid": ("UUID", str),
    "pci_id": ("PCI address", str),
    "pci_location": ("PCI domain / bus / device", lambda ids: " / ".join(map(str, ids))),
    "compute_mode": ("Compute mode", str),
    "tcc_driver": ("Windows' TCC mode", _yes_or_no),
    "multiprocessors": ("Multiprocessors", str),
    "cores_per_multiprocessor": ("Cores per multiprocessor", str),
    "cores": ("Cores", str),
    "clock_khz": ("Peak clock", _megahertz),
    "memory_bytes": ("Memory", _size),
    "memory_clock_khz": ("Peak memory clock", _megahertz),
    "memory_bus_bits": ("Memory bus", "{} bits".format),
    "l2_cache_bytes": ("L2 cache", _size),
    "ecc_enabled": ("ECC enabled", _yes_or_no),
    "constant_memory_bytes": ("Constant memory", _size),
    "shared_memory_per_block_bytes": ("Shared memory per block", _size),
    "shared_memory_per_block_opt_in_bytes": ("Shared memory per block, with opt-in", _size),
    "shared_memory_per_multiprocessor_bytes": ("Shared memory per multiprocessor", _size),
    "max_pitch_bytes": ("Largest pitch", "{} bytes".format),
    "warp_size": ("Warp size", str),
    "registers_per_block": ("Registers per block", str),
    "max_threads_per_block": ("Threads per block", str),
    "max_threads_per_multiprocessor": ("Threads per multiprocessor", str),
    "max_block": ("Largest block", _extents),
    "max_grid": ("Largest grid", _extents),
    "kernel_time_limit": ("Time limit on kernels", _yes_or_no),
    "max_texture_1d": ("Largest 1D texture", _extents),
    "max_texture_2d": ("Largest 2D texture", _extents),
    "max_texture_3d": ("Largest 3D texture", _extents),
    "max_layered_texture_1d": ("Largest layered 1D texture", _layers),
    "max_layered_texture_2d": ("Largest layered 2D texture", _layers),
    "texture_alignment_bytes": ("Texture alignment", _size),
    "surface_alignment_bytes": ("Surface alignment", _size),
    "copy_engines": ("Copy engines", str),
    "copies_overlap_kernels": ("Copies overlap kernels", _yes_or_no),
    "concurrent_kernels": ("Concurrent kernels", _yes_or_no),
    "integrated": ("Shares the host's memory", _yes_or_no),
    "maps_host_memory": ("Maps pinned host memory", _yes_or_no),
    "unified_addressing": ("Unified addressing", _yes_or_no),
    "managed_memory": ("Managed memory", _yes_or_no),
    "compute_preemption": ("Compute preemption", _yes_or_no),
    "cooperative_launch": ("Cooperative launch", _yes_or_no),
    "cooperative_multi_device_launch": ("Cooperative launch across devices", _yes_or_no),
    "peers": ("Peer access to", lambda ids: ", ".join(ids) or "none"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if the device that kernels would run on cannot be opened."
    parser.add_argument("--json", action="store_true", help="print JSON instead")


def run(arguments: argparse.Namespace) -> int:
    default, problem = None, None
    try:
        default = cukiln.device().id
    except cukiln.SetupError as error:
        problem = str(error)
    devices = [_core._device_properties(each) for each in [*cukiln.gpus(), cukiln.device("cpu")]]
    toolkit = _toolkit_version()

    if arguments.json:
        summary = {"default": default, "problem": problem, "toolkit_version": toolkit}
        print_json({"version": 1, **summary, "devices": devices})
    else:
        for device in devices:
            _print_device(device, is_default=device["id"] == default)
        print_line("CUDA toolkit: ", toolkit or "none is usable; see `cukiln doctor`")
    if problem:
        raise cukiln.SetupError(problem)
    return 0


def _toolkit_version() -> str | None:
    return next((each["version"] for each in _core._survey()["toolkits"] if each["chosen"]), None)


def _print_device(device: dict[str, Any], *, is_default: bool) -> None:
    title = Styled(f"{device['id']}: {device['name']}", "title")
    print_line(title, " (the default)" if is_default else "")
    print_table(
        [
            (label, write(device[name]))
            for name, (label, write) in _ROWS.items()
            if device[name] is not None
        ]
    )
    print_line()
