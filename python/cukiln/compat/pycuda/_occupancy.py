"""What a device's multiprocessors hold, and how many blocks of a kernel that makes."""

from typing import Any

from . import driver

_CACHE_LINE = 128
_REGISTER_FILES = 4  # A multiprocessor has one for each of its schedulers.
_MOST_REGISTERS = 255


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


class DeviceData:
    """The limits of a device, by default the current one."""

    def __init__(self, dev: Any = None) -> None:
        device = driver.Context.get_device() if dev is None else dev

        def attribute(name: str) -> int:
            return int(device.get_attribute(driver.device_attribute.names[name]))

        self.max_threads = attribute("MAX_THREADS_PER_BLOCK")
        self.warp_size = attribute("WARP_SIZE")
        self.warps_per_mp = attribute("MAX_THREADS_PER_MULTIPROCESSOR") // self.warp_size
        self.thread_blocks_per_mp = attribute("MAX_BLOCKS_PER_MULTIPROCESSOR")
        self.registers = attribute("MAX_REGISTERS_PER_MULTIPROCESSOR")
        self.shared_memory = attribute("MAX_SHARED_MEMORY_PER_BLOCK")
        self._shared_opt_in = attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN")
        self._shared_per_mp = attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR")
        self._shared_reserved = attribute("RESERVED_SHARED_MEMORY_PER_BLOCK")

        # No attribute gives these. They are those of the toolkit's cuda_occupancy.h.
        self.smem_granularity = self.warp_size
        self.smem_alloc_granularity = 128 if device.compute_capability() >= (8, 0) else 256
        self.register_allocation_unit = 256

    def align_bytes(self, word_size: int = 4) -> int:
        """The alignment at which a warp's accesses to such words are coalesced."""
        if word_size not in (1, 2, 4, 8, 16):
            raise ValueError(f"a word has 1, 2, 4, 8 or 16 bytes, not {word_size}")
        return min(self.warp_size * word_size, _CACHE_LINE)

    def align_words(self, word_size: int) -> int:
        return self.align_bytes(word_size) // word_size

    def align(self, bytes: int, word_size: int = 4) -> int:
        return _round_up(bytes, self.align_bytes(word_size))

    def align_dtype(self, elements: int, dtype_size: int) -> int:
        return _round_up(elements, self.align_words(dtype_size))

    def coalesce(self, thread_count: int) -> int:
        return _round_up(thread_count, self.warp_size)

    @staticmethod
    def make_valid_tex_channel_count(size: int) -> int:
        for count in (1, 2, 4):
            if size <= count:
                return count
        raise ValueError(f"a texture has at most 4 channels, not {size}")


class OccupancyRecord:
    """How full blocks of this size keep a multiprocessor. `registers` counts a thread's.

    `limited_by` is "device", "warps", "regs" or "smem".
    """

    def __init__(
        self, devdata: DeviceData, threads: int, shared_mem: int = 0, registers: int = 0
    ) -> None:
        for what, value, least, most in (
            ("threads", threads, 1, devdata.max_threads),
            ("bytes of shared memory", shared_mem, 0, devdata._shared_opt_in),
            ("registers for each thread", registers, 0, _MOST_REGISTERS),
        ):
            if not least <= value <= most:
                raise ValueError(f"a block has {least} to {most} {what}, not {value}")

        warps = devdata.coalesce(threads) // devdata.warp_size
        blocks = {"device": devdata.thread_blocks_per_mp, "warps": devdata.warps_per_mp // warps}
        if registers:
            per_warp = _round_up(registers * devdata.warp_size, devdata.register_allocation_unit)
            warps_per_file = devdata.registers // _REGISTER_FILES // per_warp
            blocks["regs"] = warps_per_file * _REGISTER_FILES // warps
            if not blocks["regs"]:
                raise ValueError(
                    f"too many registers: {threads} threads cannot have {registers} each"
                )
        if shared := shared_mem + devdata._shared_reserved:
            per_block = _round_up(shared, devdata.smem_alloc_granularity)
            blocks["smem"] = devdata._shared_per_mp // per_block

        self.limited_by = min(blocks, key=blocks.__getitem__)
        self.tb_per_mp = blocks[self.limited_by]
        self.warps_per_mp = self.tb_per_mp * warps
        self.occupancy = self.warps_per_mp / devdata.warps_per_mp
