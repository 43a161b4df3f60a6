"""The files in `recorded/`: a line for each case, with its key and its result on the GPU.

A key is a digest of the case's code and inputs, so a case that has changed finds no result.
"""

import base64
import functools
import hashlib
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("recorded")
STALE = "is not recorded as it now stands; run `python -m differential.record` on a GPU"


def digest(*parts):
    state = hashlib.sha256()
    for part in parts:
        state.update(part.encode() if isinstance(part, str) else np.ascontiguousarray(part))
    return base64.b64encode(state.digest()[:6]).decode()


def write(group, summaries, origin):
    """`summaries` maps each key to a digest, or to an array of values."""
    lines = [f"# {origin}"]
    for key, summary in summaries.items():
        text = summary if isinstance(summary, str) else base64.b64encode(summary).decode()
        lines.append(f"{key} {text}")
    (FOLDER / f"{group}.txt").write_text("\n".join(lines) + "\n")


@functools.cache
def read(group):
    return dict(line.split() for line in (FOLDER / f"{group}.txt").read_text().splitlines()[1:])


def values(text, dtype):
    return np.frombuffer(base64.b64decode(text), dtype)
