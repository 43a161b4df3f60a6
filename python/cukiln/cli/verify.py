"""Run a built-in model on PyTorch and on each installed engine, and check that they agree."""

import argparse
import sys

import cukiln
from cukiln._terminal import print_line
from cukiln.engines import _export, _packages, _verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(arguments: argparse.Namespace) -> int:
    device = cukiln.device()
    torch = _packages.require("torch", "onnx", "onnxscript")
    from cukiln.engines._self_test import Network

    print_line(f"Device  {device.id} ({device.name})")
    place = "cpu"
    if device.is_gpu and torch.cuda.is_available():
        place = device.id.replace("gpu", "cuda")
    elif device.is_gpu:
        print_line("PyTorch cannot use the GPU, so its operators run on cukiln's CPU device.")

    torch.manual_seed(0)
    ours, plain = Network(is_plain=False).to(place), Network(is_plain=True).to(place)
    plain.load_state_dict(ours.state_dict())
    x = torch.randn(4, 33, Network.WIDTH).to(place)

    reference = _verify.Reference(_export.flatten(ours, x))
    in_torch = reference.check_model("PyTorch's own operations", _export.flatten(plain, x))
    engines = _verify.Report(reference.check_engines())
    reference.print_table([in_torch, *engines.results])

    has_passed = bool(engines) and in_torch.status == "agrees"
    print_line("PASS" if has_passed else "FAIL")
    if all(result.status == "skipped" for result in engines.results):
        print("cukiln: no engine is installed, so the exported model never ran", file=sys.stderr)
    return 0 if has_passed else 1
