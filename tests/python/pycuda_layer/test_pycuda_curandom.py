"""What PyCUDA's tests never look at: whether the numbers are right."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cukiln.compat.pycuda import curandom, driver, gpuarray

COUNT = 20_000


def assert_moments(values, mean, variance):
    """Each bound is at least five standard errors."""
    assert abs(values.mean() - mean) < 5 * np.sqrt(variance / values.size)
    assert abs(values.var() / variance - 1) < 10 / np.sqrt(values.size)


def sevens(n):
    return gpuarray.empty(n, np.int32).fill(7)


def test_rand_follows_numpys_seed():
    np.random.seed(1)
    first, second = (curandom.rand(COUNT).get() for _ in range(2))
    np.random.seed(1)
    assert_array_equal(curandom.rand(COUNT, stream=driver.Stream()).get(), first, strict=True)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.04
    assert_moments(first, 1 / 2, 1 / 12)
    assert_moments(curandom.rand(COUNT, "d").get(), 1 / 2, 1 / 12)
    assert_moments(curandom.rand(COUNT, "i").get() / 2**32, 0, 1 / 12)
    with pytest.raises(NotImplementedError, match="not int8"):
        curandom.rand(1, np.int8)


def test_seed_getters():
    assert np.unique(curandom.seed_getter_uniform(100).get()).size == 1
    assert np.unique(curandom.seed_getter_unique(100).get()).size == 100


@pytest.mark.parametrize("name", ["XORWOW", "MRG32k3a", "ScrambledSobol64"])
def test_distributions(name):
    np.random.seed(2)
    generator = getattr(curandom, f"{name}RandomNumberGenerator")()
    assert_moments(generator.gen_uniform(COUNT, "f").get(), 1 / 2, 1 / 12)
    assert_moments(generator.gen_uniform(COUNT, "I").get() / 2**32, 1 / 2, 1 / 12)
    assert_moments(generator.gen_normal(COUNT, "d").get(), 0, 1)
    assert_moments(np.log(generator.gen_log_normal(COUNT, "f", 3, 0.5).get()), 3, 0.25)
    assert_moments(generator.gen_poisson(COUNT, "I", 13).get(), 13, 13)
    rates = gpuarray.to_gpu(np.tile([4.0, 0.0, 20.0], (COUNT // 3, 1)))
    generator.fill_poisson(rates)
    low, none, high = rates.get().T
    assert_moments(low, 4, 4)
    assert_moments(high, 20, 20)
    assert not none.any()


def test_skipping_ahead():
    def rows(generator, count):
        threads = generator.block_count * generator.generators_per_block
        return generator.gen_uniform((count, threads), "I").get()

    expected = rows(curandom.XORWOWRandomNumberGenerator(sevens), 7)
    generator = curandom.XORWOWRandomNumberGenerator(sevens, offset=1)
    generator.call_skip_ahead(2)
    assert_array_equal(rows(generator, 1), expected[3:4])
    odd = np.arange(expected.shape[1], dtype=np.int32) % 2
    generator.call_skip_ahead_array(gpuarray.to_gpu(1 - odd), driver.Stream())
    generator.call_skip_ahead_array(gpuarray.to_gpu(odd))
    assert_array_equal(rows(generator, 1), expected[5:6])
    # With equal seeds, a generator's next sequence is its neighbour's.
    generator.call_skip_ahead_sequence(1)
    generator.call_skip_ahead_sequence_array(gpuarray.to_gpu(0 * odd + 2))
    assert_array_equal(rows(generator, 1)[0, :-3], expected[6, 3:])

    expected = rows(curandom.MRG32k3aRandomNumberGenerator(sevens), 1)
    generator = curandom.MRG32k3aRandomNumberGenerator(sevens)
    generator.call_skip_ahead_subsequence(1)
    generator.call_skip_ahead_subsequence_array(gpuarray.to_gpu(0 * odd + 2))
    assert_array_equal(rows(generator, 1)[0, :-3], expected[0, 3:])


def test_sobols_points():
    directions = curandom.generate_direction_vectors(2)
    generator = curandom.Sobol32RandomNumberGenerator(directions, offset=1)
    points = generator.gen_uniform((4, 2), "I").get() / 2**32
    assert points.tolist() == [[0.5, 0.5], [0.75, 0.25], [0.25, 0.75], [0.375, 0.375]]

    for bad, error, text in [
        (lambda: generator.gen_normal(1, "i"), NotImplementedError, "not int32"),
        (lambda: generator.gen_poisson(1, "I", -1), ValueError, "rate"),
        (lambda: generator.call_skip_ahead(2**32), ValueError, "distance"),
        (lambda: generator.call_skip_ahead_array(gpuarray.zeros(1, "i")), ValueError, "2 values"),
        (lambda: curandom.Sobol64RandomNumberGenerator(directions), TypeError, "64-bit"),
        (lambda: curandom.XORWOWRandomNumberGenerator(np.arange), TypeError, "GPUArray"),
    ]:
        with pytest.raises(error, match=text):
            bad()
