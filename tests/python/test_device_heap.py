"""malloc and free in kernels."""

import numpy as np
import pytest

import cukiln

SOURCE = """
struct Node { Node* next; int value; };

__global__ void build(Node** lists, int length) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    lists[i] = nullptr;
    for (int k = 0; k < length; ++k) lists[i] = new Node{lists[i], i + k};
}

__global__ void consume(Node** lists, int* sums) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (Node* node = lists[i]; node;) {
        Node* next = node->next;
        sums[i] += node->value;
        delete node;
        node = next;
    }
}

__global__ void take(void** blocks, int count, size_t bytes) {
    for (int i = 0; i < count; ++i) blocks[i] = malloc(bytes);
}
__global__ void give(void** blocks) { free(blocks[threadIdx.x]); }
"""


@pytest.fixture(scope="module")
def module():
    return cukiln.compile(SOURCE)


def test_blocks_last_from_launch_to_launch(module):
    lists, sums = cukiln.empty(512, np.uint64), np.zeros(512, np.int32)
    module["build"][8, 64](lists, 10)
    module["consume"][8, 64](lists, sums)
    np.testing.assert_array_equal(sums, 10 * np.arange(512) + 45)


def test_a_full_heap_gives_null_until_blocks_are_freed(module):
    for _ in range(30):
        blocks = np.zeros(64, np.uint64)
        module["take"][1, 1](blocks, 64, 500_000)
        module["give"][1, 64](blocks)
        given = np.sort(blocks[blocks != 0])
        assert 0 < len(given) < 64
        assert not (given % 16).any()
        assert (np.diff(given) >= 500_000).all()


@pytest.mark.parametrize("size", [1 << 40, pytest.param(2**64 - 1, marks=pytest.mark.cpu_only)])
def test_an_absurd_size_gives_null(module, size):
    blocks = np.ones(1, np.uint64)
    module["take"][1, 1](blocks, 1, size)
    assert blocks[0] == 0


@pytest.mark.cpu_only
def test_a_kept_block_is_not_given_out_again_as_the_heap_turns_over(module):
    kept, blocks = np.zeros(1, np.uint64), np.zeros(1, np.uint64)
    module["take"][1, 1](kept, 1, 3_000_000)
    for _ in range(60):
        module["take"][1, 1](blocks, 1, 2_500_000)
        module["give"][1, 1](blocks)
        assert blocks[0] != 0
        assert not -2_500_000 < int(blocks[0]) - int(kept[0]) < 3_000_000
    module["give"][1, 1](kept)


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("p[10] = 1;", "4 bytes past the end of a malloc'd block of 40 bytes"),
        ("p[-1] = 1;", "4 bytes before the start of a malloc'd block of 40 bytes"),
        ("for (int i = 0; i < n; ++i) { p[i] = 1; free((int*)p); }", "use after free.* byte 4 of"),
        ("free((int*)p); *out = malloc(40); p[0] = 1;", "use after free"),
        ("free((int*)p); free(*out);", "double free of a malloc'd block of 40 bytes"),
        ("free((int*)p + n);", "invalid free.* at byte 8 of a malloc'd block"),
        ("free((void*)out);", "invalid free.* at byte 0 of `out`"),
    ],
)
def test_misuse_is_named(body, problem):
    kernel = cukiln.compile(f"""__global__ void k(void* volatile* out, int n) {{
        *out = malloc(40);
        volatile int* p = (int*)*out;
        {body}
    }}""")["k"]
    with pytest.raises(cukiln.KernelFault, match=r"kernel\.cu:4,.*" + problem):
        kernel[1, 1](np.zeros(1, np.uint64), 2)
