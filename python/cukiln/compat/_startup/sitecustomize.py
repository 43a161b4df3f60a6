"""Installs the PyCUDA layer as Python starts. `cukiln run` puts this folder on PYTHONPATH.

Child processes inherit that, so this file has to run in any Python, however old.
"""

import os
import sys

folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]

if sys.hexversion >= 0x030A0000:
    from importlib.machinery import SourceFileLoader

    aliases = type(sys)("cukiln.compat._aliases")
    file = os.path.join(os.path.dirname(folder), "_aliases.py")
    SourceFileLoader(aliases.__name__, file).exec_module(aliases)
    aliases.put_first()

# Give way to the sitecustomize that this one hides. If there is none, Python expects the error.
this_module = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
