import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest


def _call(function, pickled, arguments):
    return function(pickle.loads(pickled), *arguments)


@pytest.fixture(scope="package")
def elsewhere(_private_cache):
    """Calls a test module's function on what a pickle holds, in another, lasting process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function, pickled, *more: pool.submit(_call, function, pickled, more).result()


@pytest.fixture(params=["pickle", "cloudpickle"])
def dumps(request):
    return pytest.importorskip(request.param).dumps
