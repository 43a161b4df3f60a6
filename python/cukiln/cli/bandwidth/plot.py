"""The picture of `--plot`. Matplotlib is no dependency of the package."""

import shlex
import sys
from importlib import import_module
from pathlib import Path

import cukiln
from cukiln._terminal import size_text
from cukiln.cli.bandwidth.copies import Copy, Route

_SUFFIXES = (".png", ".svg", ".pdf")
_COLOURS = {"pageable": "#edae49", "pinned": "#00798c", "pipeline": "#d1495b", None: "#555555"}
_MOST_TICKS = 5


def refuse_if_impossible(file: Path) -> None:
    """Called first, so that nobody waits for measurements that cannot be drawn."""
    if file.suffix.lower() not in _SUFFIXES:
        raise cukiln.ArgumentError(f"--plot needs a .png, .svg or .pdf file, not {file}")
    if not file.parent.is_dir():
        raise cukiln.ArgumentError(f"cannot write {file}: there is no folder {file.parent}")
    try:
        import_module("matplotlib.figure")
    except ImportError as error:
        python = f'"{sys.executable}"' if sys.platform == "win32" else shlex.quote(sys.executable)
        raise cukiln.SetupError(
            f"--plot needs Matplotlib ({error}). Install it with:\n"
            f"  {python} -m pip install matplotlib"
        ) from None


def draw(file: Path, title: str, results: dict[Route, list[Copy]]) -> None:
    """A panel for each direction, since a device's own memory is far quicker than its bus."""
    directions = list(dict.fromkeys(route.direction for route in results))
    figure = import_module("matplotlib.figure").Figure(
        figsize=(max(6, 4 * len(directions)), 4), layout="constrained"
    )
    panels = dict(
        zip(directions, figure.subplots(1, len(directions), squeeze=False)[0], strict=True)
    )
    for route, copies in results.items():
        sizes = [copy.bytes for copy in copies]
        rates = [copy.gigabytes_per_second for copy in copies]
        axes = panels[route.direction]
        label = route.memory or "read and written"
        axes.semilogx(sizes, rates, ".-", color=_COLOURS[route.memory], label=label)

    steps = min(_MOST_TICKS, len(sizes)) - 1
    ticks = [
        round(sizes[0] * (sizes[-1] / sizes[0]) ** (i / (steps or 1))) for i in range(steps + 1)
    ]
    for direction, axes in panels.items():
        axes.set_title(direction.replace("-", " ").capitalize())
        axes.set_xticks(ticks, map(size_text, ticks))
        axes.set_ylim(bottom=0)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    figure.suptitle(title, parse_math=False)
    figure.supxlabel("Size of the copy")
    figure.supylabel("GB/s")
    figure.savefig(file, dpi=100)
