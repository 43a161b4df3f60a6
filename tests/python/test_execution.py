"""Control flow, memory and synchronisation inside kernels."""

import numpy as np
import pytest

import cukiln


def kernel(source):
    return cukiln.compile(source)["k"]


def integers(shape, high=1000, dtype=np.int32):
    return np.random.default_rng(1).integers(0, high, shape, dtype)


def test_each_thread_of_a_3d_grid_knows_its_place():
    k = kernel("""
    __global__ void k(int* out) {
        int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        int* row = out + 6 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
        row[0] = blockIdx.z, row[1] = blockIdx.y, row[2] = blockIdx.x;
        row[3] = threadIdx.z, row[4] = threadIdx.y, row[5] = threadIdx.x;
    }""")
    expected = np.moveaxis(np.indices((2, 3, 4, 3, 5, 7)), 0, -1)
    out = np.full(expected.shape, -1, np.int32)
    k[(4, 3, 2), (7, 5, 3)](out)
    np.testing.assert_array_equal(out, expected)


def test_lanes_leave_a_branching_loop_at_different_times():
    k = kernel("""
    __global__ void k(int* steps, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        for (long long x = i + 1; x != 1; ++steps[i]) x = x % 2 ? 3 * x + 1 : x / 2;
    }""")

    def collatz(x):
        return 0 if x == 1 else 1 + collatz(3 * x + 1 if x % 2 else x // 2)

    steps = np.zeros(1000, np.int32)
    k[11, 100](steps, 1000)
    assert steps.tolist() == [collatz(i + 1) for i in range(1000)]


def test_tiled_matrix_product_through_shared_memory():
    k = kernel("""
    __global__ void k(const int* a, const int* b, int* c, int n) {
        __shared__ int left[16][16], right[16][16];
        int x = threadIdx.x, y = threadIdx.y, sum = 0;
        int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
        for (int tile = 0; tile < n; tile += 16) {
            left[y][x] = a[row * n + tile + x];
            right[y][x] = b[(tile + y) * n + column];
            __syncthreads();
            for (int i = 0; i < 16; ++i) sum += left[y][i] * right[i][x];
            __syncthreads();
        }
        c[row * n + column] = sum;
    }""")
    a, b = integers((2, 64, 64))
    c = np.zeros_like(a)
    k[(4, 4), (16, 16)](a, b, c, 64)
    np.testing.assert_array_equal(c, a @ b)


def test_dynamic_shared_memory_follows_static_and_its_arrays_alias():
    k = kernel("""
    extern __shared__ int written[];
    extern __shared__ unsigned read_back[];
    __global__ void k(int* data, int n) {
        __shared__ char fixed[3];
        if (threadIdx.x < 3) fixed[threadIdx.x] = threadIdx.x;
        for (int i = threadIdx.x; i < n; i += blockDim.x) written[i] = data[i];
        __syncthreads();
        for (int i = threadIdx.x; i < n; i += blockDim.x)
            data[i] = read_back[n - 1 - i] + fixed[i % 3];
    }""")
    data = integers(24_000)
    expected = data[::-1] + np.arange(data.size) % 3
    k[1, 256, None, data.nbytes](data, data.size)
    np.testing.assert_array_equal(data, expected)


def test_a_barrier_does_not_wait_for_threads_that_have_returned():
    k = kernel("""
    __global__ void k(int* out, int n) {
        __shared__ int values[128];
        if (threadIdx.x >= n) return;
        values[threadIdx.x] = threadIdx.x;
        __syncthreads();
        out[threadIdx.x] = values[n - 1 - threadIdx.x];
    }""")
    out = np.zeros(45, np.int32)
    k[1, 128](out, 45)
    np.testing.assert_array_equal(out, np.arange(45)[::-1])


def test_barriers_that_count_votes():
    k = kernel("""
    __global__ void k(int* out) {
        int t = threadIdx.x, *row = out + 5 * t;
        row[0] = __syncthreads_count(t % 3 == 0);
        row[1] = __syncthreads_and(t < 100) != 0;
        row[2] = __syncthreads_and(t != 70) != 0;
        row[3] = __syncthreads_or(t == 70) != 0;
        row[4] = __syncthreads_or(t == 100) != 0;
    }""")
    out = np.full((100, 5), -1, np.int32)
    k[1, 100](out)
    assert out.tolist() == [[34, 1, 0, 1, 0]] * 100


def test_named_barriers_pair_a_producer_with_a_consumer():
    k = kernel("""
    __global__ void k(int* out) {
        __shared__ int box[32];
        int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        for (int round = 0; round < 4; ++round) {
            if (warp == 2) {
                box[lane] = 32 * round + lane;
                asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
            } else if (warp == 0) {
                asm volatile("bar.sync 1, 64;" ::: "memory");
                out[32 * round + lane] = box[lane];
                asm volatile("bar.arrive 2, 64;" ::: "memory");
            }
        }
        __syncthreads();
    }""")
    out = np.zeros(128, np.int32)
    k[1, 96](out)
    np.testing.assert_array_equal(out, np.arange(128))


def test_atomics_from_many_blocks():
    k = kernel("""
    __global__ void k(const int* in, int* bins, int* ints, unsigned* wraps, float* f, double* d,
                      unsigned long long* wide) {
        __shared__ int own[16];
        int x = in[blockIdx.x * blockDim.x + threadIdx.x];
        if (threadIdx.x < 16) own[threadIdx.x] = 0;
        __syncthreads();
        atomicAdd(&own[x & 15], 1);
        __syncthreads();
        if (threadIdx.x < 16) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
        atomicMin(&ints[0], x), atomicMax(&ints[1], x), atomicXor(&ints[2], x);
        atomicOr(&ints[3], x & 0x155), atomicAnd(&ints[4], x | 0x50), atomicSub(&ints[5], x);
        atomicInc(&wraps[0], 999), atomicDec(&wraps[1], 999);
        atomicAdd(f, 1.0f), atomicAdd(d, x), atomicAdd(wide, 1ull << 33);
    }""")
    x = integers(1 << 18) - 500
    bins, ints = np.zeros(16, np.int32), np.array([0, 0, 0, 0, -1, 0], np.int32)
    wraps, wide = np.zeros(2, np.uint32), np.zeros(1, np.uint64)
    f, d = np.zeros(1, np.float32), np.zeros(1)
    k[1024, 256](x, bins, ints, wraps, f, d, wide)
    np.testing.assert_array_equal(bins, np.bincount(x & 15))
    assert ints.tolist() == [-500, 499, np.bitwise_xor.reduce(x), 0x155, 0x50, -x.sum()]
    assert wraps.tolist() == [x.size % 1000, -x.size % 1000]
    assert (f[0], d[0], wide[0]) == (x.size, x.sum(), x.size << 33)


def test_every_thread_gets_its_turn_at_a_spin_lock():
    k = kernel("""
    __global__ void k(int* lock, volatile int* count) {
        while (atomicCAS(lock, 0, 1) != 0) {}
        __threadfence();
        *count = *count + 1;
        __threadfence();
        atomicExch(lock, 0);
    }""")
    count = np.zeros(1, np.int32)
    k[4, 96](np.zeros(1, np.int32), count)
    assert count[0] == 4 * 96


def test_a_thread_can_wait_for_a_later_thread_and_an_earlier_block():
    k = kernel("""
    __global__ void k(volatile int* turn, int* order) {
        int mine = blockIdx.x * blockDim.x + blockDim.x - 1 - threadIdx.x;
        while (*turn != mine) {}
        order[mine] = threadIdx.x;
        *turn = mine + 1;
    }""")
    order = np.full((3, 64), -1, np.int32)
    k[3, 64](np.zeros(1, np.int32), order)
    assert order.tolist() == [list(range(63, -1, -1))] * 3


@pytest.mark.parametrize("width", [32, 8])
def test_shuffles(width):
    k = kernel("""
    __global__ void k(const double* in, double* out, int width) {
        int t = threadIdx.x;
        out[t] = __shfl_sync(~0u, in[t], 3 * t, width);
        out[64 + t] = __shfl_up_sync(~0u, in[t], 3, width);
        out[128 + t] = __shfl_down_sync(~0u, in[t], 3, width);
        out[192 + t] = __shfl_xor_sync(~0u, in[t], 5, width);
    }""")
    x, out, t = np.random.default_rng(2).random(64), np.zeros((4, 64)), np.arange(64)
    k[1, 64](x, out, width)
    place = t % width
    up, down = np.where(place < 3, t, t - 3), np.where(place + 3 >= width, t, t + 3)
    np.testing.assert_array_equal(out, x[[t - place + 3 * t % width, up, down, t ^ 5]])


@pytest.mark.cpu_only
def test_a_sum_may_shuffle_from_lanes_outside_its_mask():
    """The manual does not promise this, but much code in use depends on it."""
    k = kernel("""
    __global__ void k(int* out) {
        if (threadIdx.x >= 3) return;
        int sum = 10 + threadIdx.x;
        for (int step = 16; step; step /= 2) sum += __shfl_down_sync(0b111, sum, step);
        if (threadIdx.x == 0) *out = sum;
    }""")
    out = np.zeros(1, np.int32)
    k[1, 32](out)
    assert out[0] == 33


def test_lanes_meet_at_a_shuffle_from_different_branches():
    k = kernel("""
    __global__ void k(int* even, int* odd) {
        int t = threadIdx.x;
        if (t % 2) odd[t / 2] = __shfl_xor_sync(~0u, t * t, 1) + 1;
        else even[t / 2] = 3 * __shfl_xor_sync(~0u, -t, 1);
    }""")
    even, odd = np.zeros((2, 16), np.int32)
    k[1, 32](even, odd)
    assert even.tolist() == [3 * t * t for t in range(1, 32, 2)]
    assert odd.tolist() == [1 - t for t in range(0, 32, 2)]


def test_votes_matches_and_reductions_in_a_partial_warp():
    k = kernel("""
    __global__ void k(const int* in, long long* out) {
        const unsigned mask = (1 << 20) - 1;
        int x = in[threadIdx.x], same;
        long long* row = out + 9 * threadIdx.x;
        row[0] = __activemask();
        row[1] = __ballot_sync(mask, x > 0);
        row[2] = __any_sync(mask, x == in[7]) != 0;
        row[3] = __all_sync(mask, x == in[7]) != 0;
        row[4] = __match_any_sync(mask, (long long)x << 32);
        row[5] = __match_all_sync(mask, in[0], &same);
        row[6] = same != 0;
        row[7] = __reduce_add_sync(mask, x);
        row[8] = __reduce_min_sync(mask, x);
    }""")
    x, out = integers(20, high=7) - 3, np.zeros((20, 9), np.int64)
    k[1, 20](x, out)

    def mask(votes):
        return sum(1 << lane for lane in np.flatnonzero(votes))

    everyone = (1 << 20) - 1
    assert out.tolist() == [
        [everyone, mask(x > 0), 1, 0, mask(x == own), everyone, 1, x.sum(), x.min()] for own in x
    ]


@pytest.mark.parametrize("options", [[], ["-G"]], ids=["optimised", "debug"])
def test_recursion_function_pointers_and_virtual_calls(options):
    source = """
    struct Pair { char tag; double value; };
    __device__ __noinline__ Pair swapped(Pair p) { return {char(p.value), double(p.tag)}; }
    __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    __device__ int negated(int n) { return -n; }
    __device__ int (*table[])(int) = {fibonacci, negated};
    struct Shape { virtual __device__ int area(int side) const { return side * side; } };
    struct Cube : Shape { __device__ int area(int side) const { return 6 * side * side; } };
    __global__ void k(int* out) {
        int t = threadIdx.x;
        Shape square;
        Cube cube;
        const Shape* volatile shape = t % 3 ? &square : &cube;
        Pair pair = swapped({char(t), 2.0 * t});
        out[3 * t] = table[t % 2](t % 7);
        out[3 * t + 1] = shape->area(t);
        out[3 * t + 2] = pair.tag * 100 + pair.value;
    }"""
    out = np.zeros((40, 3), np.int32)
    cukiln.compile(source, options=options)["k"][1, 40](out)
    fibonacci = [0, 1, 1, 2, 3, 5, 8]
    assert out.tolist() == [
        [-(t % 7) if t % 2 else fibonacci[t % 7], t * t * (1 if t % 3 else 6), 201 * t]
        for t in range(40)
    ]


def test_a_generic_pointer_reaches_every_space():
    k = kernel("""
    __device__ int numbers[] = {10, 11, 12, 13};
    __device__ int* middle = numbers + 2;
    __constant__ int fixed[] = {20, 21};
    __managed__ int managed[] = {30, 31};
    struct Block { int items[2]; };
    __device__ __noinline__ int second(const int* p) { return p[1]; }
    __global__ void k(int* out, const __grid_constant__ Block block) {
        __shared__ int common[2];
        int own[2] = {0, 50};
        common[1] = 40;
        const int* pointers[] = {middle, fixed, managed, common, own, block.items};
        const int* p = pointers[threadIdx.x];
        out[threadIdx.x] = second(p) + 100 * __isShared(p) + 200 * __isLocal(p);
        out[threadIdx.x] += 300 * __isConstant(p);
    }""")
    out = np.zeros(6, np.int32)
    k[1, 6](out, np.array(([0, 60],), [("items", np.int32, 2)])[()])
    assert out.tolist() == [13, 321, 31, 140, 250, 60]


def test_each_thread_sorts_a_local_array():
    k = kernel("""
    __global__ void k(short* rows, int n) {
        short own[50], *row = rows + n * threadIdx.x;
        for (int i = 0; i < n; ++i) {
            int j = i;
            for (; j > 0 && own[j - 1] > row[i]; --j) own[j] = own[j - 1];
            own[j] = row[i];
        }
        for (int i = 0; i < n; ++i) row[i] = own[i];
    }""")
    rows = integers((70, 50), dtype=np.int16) - 500
    expected = np.sort(rows)
    k[1, 70](rows, 50)
    np.testing.assert_array_equal(rows, expected)


def test_vector_loads_and_stores():
    k = kernel("""
    __global__ void k(const char4* __restrict__ in, float4* out) {
        char4 v = in[threadIdx.x];
        out[threadIdx.x] = make_float4(v.w, v.z, v.y, v.x);
    }""")
    x, out = integers((50, 4), 256, np.uint8).view(np.int8), np.zeros((50, 4), np.float32)
    k[1, 50](x, out)
    np.testing.assert_array_equal(out, x[:, ::-1])


def test_printf(python):
    result = python(r'''
        import cukiln
        cukiln.compile(r"""
        __global__ void k() {
            if (threadIdx.x == 33)
                printf("%d|%5.2f|%-4s|%c|%llx|%%|%+04d|%e\n", threadIdx.x, 3.14159f, "ab", 'z',
                       1ull << 40, 7, 1e10);
        }""")["k"][1, 64]()
        cukiln.synchronize()
    ''')
    assert result.stdout == "33| 3.14|ab  |z|10000000000|%|+007|1.000000e+10\n", result.stderr


def test_objects_with_virtual_destructors():
    kernel = cukiln.compile("""
        struct Shape { virtual ~Shape() {} virtual int sides() const { return 0; } };
        struct Square : Shape { int sides() const override { return 4; } };
        __noinline__ int sides_of(const Shape& shape) { return shape.sides(); }
        __global__ void count(int* out) { out[0] = sides_of(Shape()); out[1] = sides_of(Square()); }
    """)["count"]
    out = np.ones(2, np.int32)
    kernel[1, 1](out)
    assert out.tolist() == [0, 4]
