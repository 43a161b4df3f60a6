import pytest

import cukiln

torch = pytest.importorskip("torch")


def test_tuning_leaves_tensors_as_they_were(saxpy):
    place = "cuda" if cukiln.device().is_gpu else "cpu"
    x = torch.arange(777.0, device=place)
    launch = saxpy.tune(2.0, x, x, 777, over=777, block=[32, 64])
    assert not launch.was_remembered
    assert torch.equal(x.cpu(), torch.arange(777.0))
    launch(2.0, x, x, 777)
    assert torch.equal(x.cpu(), 3 * torch.arange(777.0))
