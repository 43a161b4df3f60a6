"""Runs PyCUDA's own tests, unedited, on cukiln.compat.pycuda.

    python tests/pycuda_suite.py FOLDER [pytest's options]

FOLDER holds test_driver.py, test_gpuarray.py and test_cumath.py from PyCUDA's source package. One
test imports pytools, which may be installed in FOLDER/packages. `make test-pycuda` fetches both.
"""

import sys
from pathlib import Path

import pytest

import cukiln
import cukiln.compat

FILES = ("test_driver.py", "test_gpuarray.py", "test_cumath.py")

# These skip themselves on every device. Any other skip is a failure, so that none goes unnoticed.
NEED_TEXTURE_OR_SURFACE_REFERENCES = {
    "test_2d_fp_surfaces",
    "test_2d_fp_textures",
    "test_2d_fp_textures_layered",
    "test_2d_texture",
    "test_3d_fp_surfaces",
    "test_3d_fp_textures",
    "test_3d_texture",
    "test_fp_textures",
    "test_multichannel_2d_texture",
    "test_multichannel_linear_texture",
    "test_multiple_2d_textures",
}

LEFT_OUT_ON_THE_CPU_DEVICE = {
    "test_big_array_elementwise": "4 GiB on the device, and 12 GiB on the host",
    "test_big_array_reduction": "4 GiB on the device",
    "test_big_array_scan": "4 GiB on the device, and 12 GiB on the host",
    "test_curand_wrappers_16gb": "16 GiB on the device, and as much on the host",
    "test_curand_wrappers_8gb": "8 GiB on the device, and as much on the host",
    "test_jit_link_module": "a kernel launches a kernel, which needs a GPU",
    "test_recursive_launch": "a kernel launches a kernel, which needs a GPU",
}

# These give up at their start, for faults of PyCUDA's that this layer lacks. Here they go on.
MADE_TO_RUN = {
    "test_binary_ops_with_unequal_dtypes",
    "test_dot_allocator",
    "test_register_host_memory",
    "test_sum_allocator",
    "test_take",
    "test_take_put",
}


class Plugin:
    def pytest_configure(self, config):
        config.addinivalue_line("markers", "cuda: PyCUDA's own marker")

    def pytest_report_header(self):
        return f"cukiln {cukiln.__version__} stands in for PyCUDA, on {cukiln.device().name}"

    def left_out(self, item):
        return not cukiln.device().is_gpu and LEFT_OUT_ON_THE_CPU_DEVICE.get(item.originalname)

    def pytest_collection_modifyitems(self, items):
        for item in items:
            if reason := self.left_out(item):
                item.add_marker(pytest.mark.skip(reason=f"{item.originalname}: {reason}"))

    @pytest.fixture(autouse=True)
    def _made_to_run(self, request, monkeypatch):
        if request.node.originalname in MADE_TO_RUN:
            monkeypatch.setattr(pytest, "skip", lambda reason: None)
            monkeypatch.setattr(pytest, "xfail", lambda reason: None)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        may_skip = item.originalname in NEED_TEXTURE_OR_SURFACE_REFERENCES or self.left_out(item)
        if report.skipped and not may_skip:
            report.outcome = "failed"
            report.longrepr = f"it is not listed as one that may skip: {report.longrepr}"
            vars(report).pop("wasxfail", None)
        return report


def main(folder=None, *options):
    if folder is None or not all(Path(folder, name).is_file() for name in FILES):
        return __doc__
    sys.path.append(str(Path(folder, "packages").absolute()))
    cukiln.compat.install()
    # An empty configuration keeps this project's own, and its time limit, from applying.
    settings = ["-c", "/dev/null", "--rootdir", folder, "-p", "no:cacheprovider", "-rfEs"]
    files = [str(Path(folder, name)) for name in FILES]
    return pytest.main([*settings, *files, *options], plugins=[Plugin()])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
