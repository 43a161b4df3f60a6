"""Draws one large Mandelbrot picture in tiles, on the worker processes of a Dask cluster.

python examples/dask_mandelbrot.py [FILE [WIDTH]]
"""

import sys
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster, get_worker
from mandelbrot import LEFT, SPAN, TOP, as_png, escape_time

import cukiln
from cukiln import cuda

WORKERS, BANDS = 2, 16


@cuda.jit
def mandelbrot(steps, top, pixel):
    x, y = cuda.grid(2)
    if y < steps.shape[0] and x < steps.shape[1]:
        steps[y, x] = escape_time(complex(LEFT + x * pixel, TOP + (top + y) * pixel))


def draw(kernel, rows, width):
    steps = cuda.device_array((len(rows), width), np.uint8)
    blocks = (width + 31) // 32, (len(rows) + 7) // 8
    kernel[blocks, (32, 8)](steps, rows.start, SPAN / width)
    return steps.copy_to_host()


def draw_on_worker(kernel, rows, width):
    """Each task carries the kernel, and each worker compiles it once, for its own device."""
    number, gpus = get_worker().name, cukiln.gpus()
    with gpus[number % len(gpus)] if cukiln.device().is_gpu else cukiln.device(f"cpu:{number}"):
        return draw(kernel, rows, width)


def draw_in_tiles(client, height, width):
    step = -(-height // BANDS)
    tiles = [range(top, min(top + step, height)) for top in range(0, height, step)]
    tasks = [client.submit(draw_on_worker, mandelbrot, rows, width) for rows in tiles]
    return np.vstack(client.gather(tasks))


if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "mandelbrot.png")
    width = int(sys.argv[2]) if len(sys.argv) > 2 else 6144
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Any port for its health checks.
    )
    with cluster, Client(cluster) as client:
        steps = draw_in_tiles(client, width * 2 // 3, width)
    path.write_bytes(as_png(steps))
    print(f"Wrote {path}")
