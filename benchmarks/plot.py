"""Draws the rates in the JSON of `bench.py --sweep`. It needs Matplotlib."""

import argparse
import importlib
import json
from pathlib import Path
from typing import Any

PANELS = {  # The title, and how many arrays the work moves.
    "upload": ("Upload", 1),
    "download": ("Download into a new array", 1),
    "add": ("a + b", 3),
    "sum": ("Sum", 1),
    "scan": ("Inclusive scan", 2),
    "fused": ("2*x + 3*y - x*y, fused", 3),
}
COLOURS = {"cukiln": "#d1495b", "torch": "#00798c", "cupy": "#edae49", "plain": "#555555"}
UNFUSED = ("cukiln", "torch", "CuPy")
TICKS = {2**10: "1 KiB", 2**20: "1 MiB", 2**30: "1 GiB"}


def draw_panel(axes: Any, work: str, rows: dict[str, Any]) -> None:
    title, arrays_moved = PANELS[work]
    times = {
        int(name.partition("/")[2]): row["medians"]
        for name, row in rows.items()
        if name.startswith(f"{work}/")
    }
    for who in times[max(times)]:
        colour = next((c for name, c in COLOURS.items() if who.lower().startswith(name)), None)
        if colour is None or "PyCUDA" in who or (work == "fused" and who in UNFUSED):
            continue
        rates = [arrays_moved * size / medians[who] / 1e9 for size, medians in times.items()]
        axes.loglog(list(times), rates, ".-", color=colour, label=who)
    axes.set_title(title)
    axes.set_xticks(list(TICKS), TICKS.values())
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(frameon=False, loc="lower right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    rows = json.loads(arguments.results.read_text())["rows"]
    pyplot = importlib.import_module("matplotlib.pyplot")
    figure, grid = pyplot.subplots(2, 3, figsize=(11, 6.5), layout="constrained")
    for axes, work in zip(grid.flat, PANELS, strict=True):
        draw_panel(axes, work, rows)
    figure.supxlabel("Size of each array")
    figure.supylabel("GB/s")
    figure.savefig(arguments.picture, dpi=90)


if __name__ == "__main__":
    main()
