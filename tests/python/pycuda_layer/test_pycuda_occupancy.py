import pytest

from cukiln.compat.pycuda import driver, tools


class A100:
    """From the programming guide's table of compute capabilities."""

    def compute_capability(self):
        return (8, 0)

    def get_attribute(self, attribute):
        return {
            "WARP_SIZE": 32,
            "MAX_THREADS_PER_BLOCK": 1024,
            "MAX_THREADS_PER_MULTIPROCESSOR": 2048,
            "MAX_BLOCKS_PER_MULTIPROCESSOR": 32,
            "MAX_REGISTERS_PER_MULTIPROCESSOR": 64 << 10,
            "MAX_SHARED_MEMORY_PER_BLOCK": 48 << 10,
            "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": 163 << 10,
            "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": 164 << 10,
            "RESERVED_SHARED_MEMORY_PER_BLOCK": 1 << 10,
        }[str(attribute)]


def test_device_data_is_that_of_the_current_device():
    data, device = tools.DeviceData(), driver.Context.get_device()
    assert (data.max_threads, data.warp_size) == (1024, 32)
    assert (data.registers, data.shared_memory) == (64 << 10, 48 << 10)
    assert data.warps_per_mp * 32 == device.max_threads_per_multiprocessor
    assert data.thread_blocks_per_mp == device.max_blocks_per_multiprocessor
    assert tools.OccupancyRecord(data, 256, 1024, 32).occupancy == 1


def test_rounds_up_to_what_coalesces():
    data = tools.DeviceData(A100())
    assert (data.smem_granularity, data.smem_alloc_granularity) == (32, 128)
    assert data.register_allocation_unit == 256
    assert [data.align_bytes(size) for size in (1, 4, 16)] == [32, 128, 128]
    assert [data.align(size) for size in (0, 1, 128, 129)] == [0, 128, 128, 256]
    assert (data.align_words(8), data.align_dtype(17, 8), data.coalesce(33)) == (16, 32, 64)
    assert [data.make_valid_tex_channel_count(size) for size in (1, 2, 3, 4)] == [1, 2, 4, 4]
    with pytest.raises(ValueError, match="not 5"):
        data.make_valid_tex_channel_count(5)
    with pytest.raises(ValueError, match="not 3"):
        data.align_bytes(3)


# The counts of blocks are those that cuda_occupancy.h gives.
@pytest.mark.parametrize(
    ("threads", "shared", "registers", "blocks", "limit", "warps"),
    [
        (32, 0, 0, 32, "device", 32),
        (200, 0, 16, 9, "warps", 63),
        (256, 0, 33, 6, "regs", 48),
        (32, 0, 168, 12, "regs", 12),
        (96, 0, 72, 9, "regs", 27),
        (64, 8192, 32, 18, "smem", 36),
        (128, 41 << 10, 32, 3, "smem", 12),
        (1024, 163 << 10, 0, 1, "smem", 32),
    ],
)
def test_occupancy_is_the_least_that_any_resource_allows(
    threads, shared, registers, blocks, limit, warps
):
    record = tools.OccupancyRecord(tools.DeviceData(A100()), threads, shared, registers)
    assert (record.tb_per_mp, record.limited_by, record.warps_per_mp) == (blocks, limit, warps)
    assert record.occupancy == warps / 64


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ((0,), "threads"),
        ((1025,), "threads"),
        ((32, 164 << 10), "shared memory"),
        ((32, 0, 256), "registers"),
        ((1024, 0, 65), "too many registers"),
    ],
)
def test_a_block_that_cannot_run_is_refused(block, cause):
    with pytest.raises(ValueError, match=cause):
        tools.OccupancyRecord(tools.DeviceData(A100()), *block)
