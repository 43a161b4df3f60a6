"""Records the GPU's results: `python -m differential.record`, from `tests/python`."""

import argparse
import subprocess
from pathlib import Path

import numpy as np

import cukiln

from . import form, nvrtc, recordings
from .forms import FAMILIES
from .programs import PROGRAMS

GROUPS = [*FAMILIES, "programs"]


def run(group):
    if group == "programs":
        return [(program, program.run()) for program in PROGRAMS]
    return list(form.run(FAMILIES[group]()))


def origin():
    query = ["nvidia-smi", "--id=0", "--query-gpu=driver_version", "--format=csv,noheader"]
    driver = subprocess.check_output(query, text=True).strip()
    return f"{cukiln.device().name}, driver {driver}, NVRTC {nvrtc.version()}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of {', '.join(GROUPS)}; by default, all")
    parser.add_argument("--raw", type=Path, help="also keep every value here, by the case's key")
    arguments = parser.parse_args()
    with cukiln.device("gpu"):
        for group in arguments.groups or GROUPS:
            cases = run(group)
            recordings.write(group, {c.key: c.summarise(values) for c, values in cases}, origin())
            if arguments.raw:
                rows = {f"{c.key} {n}": row for c, values in cases for n, row in enumerate(values)}
                np.savez_compressed(arguments.raw / group, **rows)
            print(f"{group}: {len(cases)} cases")


if __name__ == "__main__":
    main()
