"""The launches of the whole kernels, with their inputs."""

import functools

import numpy as np

from .program import Program, Result
from .seeded import integers, reals, words


def blank(shape, dtype=np.int32):
    return Result(np.zeros(shape, dtype))


def sparse_rows(rows):
    """Where each row starts, and the columns of its entries."""
    starts = np.cumsum([0, *integers("lengths", rows, 7) + 1], dtype=np.int32)
    return starts, integers("columns", starts[-1], rows)


def reductions():
    case = functools.partial(Program, "reductions.cu")
    x, numbers = reals("x", 10_007), integers("numbers", 10_007, 1000)
    yield case("tree_sum", 7, 128, [x, blank(7, "f4"), x.size], shared_bytes=512)
    yield case("shuffle_sum", 105, 96, [numbers * 9000, blank(1, "u8"), numbers.size])
    yield case("row_argmax", 5, (32, 3), [numbers.astype("f4"), blank(15), 601])
    scratch = [np.zeros(23), np.zeros(1, "u4")]
    yield case("last_block_sum", 23, 50, [reals("x", 1150, dtype="f8"), *scratch, blank(1, "f8")])
    yield case("count_votes", 40, 77, [numbers, blank(40)])
    yield case("doubling_scan", 9, 100, [Result(x)])
    yield case("sweep_scan", 6, 128, [Result(numbers)])
    scratch = [np.zeros(105, "u8"), np.zeros(1, "u4")]
    yield case("look_back_scan", 105, 96, [Result(numbers.astype("u4")), *scratch, numbers.size])
    yield case("compact", 1, 32, [numbers, blank(1001), 1001])


def discrete():
    case = functools.partial(Program, "discrete.cu")
    numbers, octets = integers("numbers", 3001, 900), integers("octets", 4 * 3001, 256, "u1")
    yield case("bitonic_sort", 3, 256, [Result(reals("keys", 768))], shared_bytes=1024)
    yield case("odd_even_sort", 4, 38, [Result(integers("keys", 300, 2**16, "i2")), 75])
    yield case("median_by_insertion", 10, 100, [octets, blank(1000, "u1"), 1000])
    a, b = np.sort(numbers[:1000].reshape(2, 500))
    yield case("merge", 12, (45, 2), [a, b, blank(1000), 500])
    yield case("shared_histogram", 5, 150, [octets, blank(256, "u4"), 3001])
    yield case("aggregated_histogram", 47, 64, [numbers % 21, blank(21), 3001])
    yield case("breadth_first_search", 1, 90, [*sparse_rows(1000), Result(np.full(1000, -1, "i4"))])
    yield case("edit_distance", 4, 45, [*integers("text", (2, 180), 4, "i1"), blank(180)])
    yield case("hash", 8, 130, [Result(words("keys", 1001)), 1001])
    yield case("count_distinct", 24, 128, [numbers, np.full(1201, -1, "i4"), 1201, blank(1), 3001])
    yield case("game_of_life", 3, (19, 13), [Result(octets[:741] % 2), 9])


def numerics():
    case = functools.partial(Program, "numerics.cu")
    x, y, doubles = reals("x", 4004), reals("y", 4004), reals("doubles", 4004, dtype="f8")
    yield case("saxpy", 11, 100, [1.7, x, Result(y), 1001])
    yield case("tiled_product", (3, 4), (16, 16), [x, y, blank((50, 37), "f4"), 50, 70, 37])
    packed = integers("packed", (2, 200), 2**32)
    yield case("quantised_product", 1, (13, 11), [*packed, blank(143, "i1"), 15])
    yield case("transpose", (3, 2), (32, 8), [doubles, blank((75, 45), "f8"), 45, 75])
    yield case("heat_stencil", (3, 3, 4), (7, 5, 3), [doubles, blank(2926, "f8"), 19, 14, 11])
    image = integers("image", (31, 45), 256, "u1")
    yield case("convolution", (4, 3), (12, 12), [image, blank(image.shape, "f4"), 45, 31])
    starts, columns = sparse_rows(500)
    matrix = [starts, columns, doubles[500:]]
    yield case("sparse_product", 6, 90, [*matrix, doubles, blank(500, "f8"), 500])
    yield case("mandelbrot", (5, 6), (20, 10), [blank((59, 91), "u2"), 91, 59])

    bodies = reals("bodies", (130, 4), 0, 1)
    yield case("n_body", 3, 48, [bodies, blank((130, 3), "f4"), 130], tolerance=4e-6)
    yield case("softmax", 2, (32, 3), [Result(4 * x[:450]), 75], tolerance=2e-6)
    yield case("layer_norm_gelu", 5, 32, [Result(x[:450]), y, 90], tolerance=2e-6)
    yield case("fft", 1, 128, [Result(x[:512])], tolerance=2e-6)
    options = [reals("spots", 150, 5, 60, "f8"), reals("years", 150, 0.25, 10, "f8")]
    yield case("black_scholes", 1, 150, [*options, blank(150, "f8")], tolerance=1e-14)


def control():
    case = functools.partial(Program, "control.cu")
    numbers = integers("numbers", 320, 1000)
    yield case("recursion", 1, (7, 7), [blank(49, "u4")])
    yield case("function_pointers", 4, 75, [Result(numbers)])
    yield case("virtual_calls", 1, 75, [Result(numbers)])
    yield case("interpreter", 1, 70, [integers("code", (70, 60), 12, "u1"), blank(70, "u4"), 60])
    yield case("spin_lock", 4, 45, [np.zeros(3, "i4"), blank(3)])
    yield case("producer_consumer", 1, 64, [numbers, blank(32), 10])
    yield case("linked_list", 1, 50, [Result(numbers * 997)])


def libraries():
    numbers, x = integers("numbers", 2000, 1000), reals("x", 2000)

    case = functools.partial(Program, "cub.cu")
    yield case("cub_sort", 3, 96, [Result(x), blank(864)])
    yield case("cub_scan", 3, 96, [Result(integers("numbers", 864, 2**40, "i8"))])
    yield case("cub_reduce", 9, (10, 7), [numbers, blank(9)])

    case = functools.partial(Program, "cooperation.cu")
    yield case("group_tiles", 2, (16, 8), [numbers, blank((256, 4))])
    yield case("grid_smoothing", 2, 90, [Result(numbers), 6], cooperative=True)
    yield case("libcu_atomics", 5, 50, [numbers, Result(np.ones(4, "i4"))])
    yield case("double_buffered_copy", 1, 40, [numbers, blank(40), 11])
    yield case("block_pipeline", 1, 64, [numbers, blank(64), 9])
    yield case("split_barrier", 1, 70, [Result(numbers), 7])

    case = functools.partial(Program, "random.cu")
    yield case("random_bits", 2, 35, [blank((70, 2), "u4")])
    yield case("random_walk", 1, 100, [blank(100, "f4"), 20], tolerance=1e-5)

    case = functools.partial(Program, "halves.cu")
    yield case("half_layer", 1, 45, [x, reals("y", 40), blank((45, 2), "f4"), 20])
    yield case("bfloat_momentum", 1, 75, [Result(reals("weights", 75)), x, 25])
    yield case("half_activations", 1, 200, [Result(4 * x[:200])], tolerance=2**-9)


PROGRAMS = [*reductions(), *discrete(), *numerics(), *control(), *libraries()]
