import inspect
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from cukiln.compat.pycuda import characterize, driver, tools


class NumberedDevice:
    """Stands for one of three devices, of which the first is busy."""

    def __init__(self, ordinal):
        self.ordinal = ordinal

    @staticmethod
    def count():
        return 3

    def make_context(self):
        if self.ordinal == 0:
            raise driver.LogicError("it is busy")
        return self.ordinal


@pytest.fixture
def saved(monkeypatch, tmp_path):
    """The path of ~/.cuda_device, on a machine with three devices and no setting."""
    driver.init()
    monkeypatch.setattr(driver, "Device", NumberedDevice)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CUDA_DEVICE", raising=False)
    monkeypatch.delenv("CUKILN_DEVICE", raising=False)
    return tmp_path / ".cuda_device"


def on_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_the_settings_for_the_default_device_have_an_order(saved, monkeypatch):
    assert tools.make_default_context() == 1
    monkeypatch.setenv("CUKILN_DEVICE", "GPU:2")
    assert tools.make_default_context() == 2
    saved.write_text("3")
    monkeypatch.setenv("CUDA_DEVICE", "")
    assert tools.make_default_context() == 3
    monkeypatch.setenv("CUDA_DEVICE", "4")
    assert tools.make_default_context(lambda device: -device.ordinal) == -4
    monkeypatch.setenv("CUDA_DEVICE", "0")
    with pytest.raises(driver.LogicError, match="busy"):
        tools.make_default_context()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_the_saved_device_is_read_as_editors_write_it(saved, encoding):
    mark = "\ufeff" if "16" in encoding else ""
    saved.write_bytes(f"{mark} 2\r\n".encode(encoding))
    assert tools.make_default_context() == 2


def test_a_setting_that_is_no_number_is_named(saved, monkeypatch):
    saved.write_bytes(b"first\xff")
    with pytest.raises(TypeError, match=r"~/\.cuda_device must be an integer, not 'first"):
        tools.make_default_context()
    monkeypatch.setenv("CUDA_DEVICE", "0,1")
    with pytest.raises(TypeError, match="CUDA_DEVICE must be an integer, not '0,1'"):
        tools.make_default_context()


@pytest.mark.parametrize(("count", "cause"), [(0, "there is none"), (1, "device 0: it is busy")])
def test_with_no_usable_device_the_cause_is_given(saved, monkeypatch, count, cause):
    monkeypatch.setattr(NumberedDevice, "count", lambda: count)
    with pytest.raises(RuntimeError, match=cause):
        tools.make_default_context()


def test_the_old_way_to_the_default_device(saved):
    with pytest.deprecated_call():
        assert tools.get_default_device(2).ordinal == 2
    saved.write_text("1")
    with pytest.deprecated_call():
        assert tools.get_default_device(2).ordinal == 1


def test_a_marked_test_has_a_context_even_if_it_fails():
    seen = []

    @tools.mark_cuda_test
    def marked(fails):
        seen.append(driver.Context.get_current())
        assert not fails

    def run():
        marked(False)
        with pytest.raises(AssertionError):
            marked(fails=True)
        return driver.Context.get_current()

    assert on_a_new_thread(run) is None
    assert [type(context) for context in seen] == [driver.Context] * 2
    assert list(inspect.signature(marked).parameters) == ["fails"]  # Which fixtures need.


def test_the_fixture_makes_a_context_current_for_a_while():
    def run():
        for context in tools.init_cuda_context_fixture():
            assert context == driver.Context.get_current()
        return context, driver.Context.get_current()

    during, after = on_a_new_thread(run)
    assert isinstance(during, driver.Context)
    assert after is None


def test_results_are_kept_by_arguments_until_cleared():
    @tools.context_dependent_memoize
    def make(size, kind="a"):
        return [size, kind]

    def run():  # With no context.
        first = make(1)
        assert make(1) is first
        assert (make(2), make(1, kind="b")) == ([2, "a"], [1, "b"])
        tools.clear_context_caches()
        assert make(1) is not first

    on_a_new_thread(run)
    tools.mark_cuda_test(run)()


def test_results_are_kept_by_context_or_else_by_device(monkeypatch):
    current = SimpleNamespace()
    monkeypatch.setattr(driver, "Context", current)
    make = tools.context_dependent_memoize(lambda: object())

    def made(context, device):
        current.get_current, current.get_device = lambda: context, lambda: device
        return make()

    owners = [("a", "x"), ("b", "x"), (None, "x"), (None, "y")]
    results = [made(*owner) for owner in owners]
    assert len(set(results)) == 4
    assert [made(*owner) for owner in owners] == results


@pytest.mark.parametrize(
    ("module", "ending"),
    [("autoinit", ""), ("autoinit", "context.detach()"), ("autoprimaryctx", "context.pop()")],
)
def test_importing_gives_a_context_and_any_ending_is_silent(python, module, ending):
    done = python(f"""
        from cukiln.compat.pycuda.{module} import context, device
        from cukiln.compat.pycuda import driver
        assert context == driver.Context.get_current()
        assert device == driver.Context.get_device()
        kept = driver.mem_alloc(4)
        {ending}
    """)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@tools.mark_cuda_test
def test_characterizes_the_device():
    assert characterize.platform_bits() == 8 * characterize.sizeof("void*") == 64
    assert characterize.has_stack()
    assert characterize.has_double_support()
    preamble = "template <class T> struct Pair { char tag; T value; }; // Padded."
    assert characterize.sizeof("Pair<float4>", preamble) == 32
    with pytest.raises(driver.CompileError, match="Missing"):
        characterize.sizeof("Missing")


def test_offers_the_pools():
    assert tools.bitlog2(1025) == 10
    assert isinstance(tools.DeviceMemoryPool().allocate(8), tools.PooledDeviceAllocation)
    pinned = tools.PageLockedMemoryPool(tools.PageLockedAllocator())
    assert pinned.allocate((2, 3), "float32").shape == (2, 3)
    assert callable(tools.DebugMemoryPool)
