import threading
from typing import Any

from cukiln.engines.tensorrt import _package, _plugin

_lock = threading.Lock()


def register(tensorrt: Any = None) -> Any:
    """Adds cukiln's creators to TensorRT's plugin registry, and gives that registry.

    `tensorrt` is the package: by default `tensorrt`, or else `tensorrt_lean`. A name that is
    already taken, by an earlier call or by the C++ library, is left as it is.
    """
    trt = _package.find() if tensorrt is None else _package.checked(tensorrt)
    registry = trt.get_plugin_registry()
    with _lock:
        for creator in _plugin.creators(trt):
            namespace = creator.plugin_namespace
            if registry.get_creator(creator.name, creator.plugin_version, namespace) is None:
                registry.register_creator(creator, namespace)
    return registry
