"""Heat spreads over a plate. Each rank has a band of it on its own device, and swaps edge rows.

mpiexec -n 2 python examples/mpi_stencil.py [FILE]
"""

import sys

import numpy as np
from mpi4py import MPI

import cukiln

HEIGHT, WIDTH, STEPS = 251, 256, 100

SOURCE = """
// A band has a row of halo above and below. The plate's own border keeps its temperature.
__global__ void spread(const float* now, float* next, int rows, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
    int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    if (x >= width - 1 || y > rows) return;
    int i = y * width + x;
    next[i] = 0.25f * ((now[i - width] + now[i + width]) + (now[i - 1] + now[i + 1]));
}"""


def first_plate():
    return np.random.default_rng(1).uniform(0, 100, (HEIGHT, WIDTH)).astype(np.float32)


def swap_halos(world, band):
    """Through the host, so that any MPI will do."""
    halo = np.empty(WIDTH, np.float32)
    for neighbour, edge, beyond in [(world.rank - 1, 1, 0), (world.rank + 1, -2, -1)]:
        if 0 <= neighbour < world.size:
            world.Sendrecv(band[edge].numpy(), neighbour, recvbuf=halo, source=neighbour)
            band[beyond].upload(halo)


def solve(world):
    """Rank 0 gets the last plate. Only it has the source and the first one."""
    spread = bands = None
    if world.rank == 0:
        spread, plate = cukiln.compile(SOURCE)["spread"], first_plate()
        shares = np.array_split(np.arange(1, HEIGHT - 1), world.size)
        bands = [cukiln.asarray(plate[rows[0] - 1 : rows[-1] + 2]) for rows in shares]
    spread, now = world.bcast(spread), world.scatter(bands)  # These pickle.

    later, rows = now.copy(), len(now) - 2
    launch = spread.over((WIDTH - 2, rows))
    for _ in range(STEPS):
        launch(now, later, rows, WIDTH)
        now, later = later, now
        swap_halos(world, now)

    bands = world.gather(now[1:-1])
    return np.vstack([plate[0], *bands, plate[-1]]) if world.rank == 0 else None


if __name__ == "__main__":
    world, gpus = MPI.COMM_WORLD, cukiln.gpus()
    number = world.Split_type(MPI.COMM_TYPE_SHARED).rank  # Among the ranks of this machine.
    with gpus[number % len(gpus)] if cukiln.device().is_gpu else cukiln.device(f"cpu:{number}"):
        plate = solve(world)
        print(f"Rank {world.rank} ran on {cukiln.device().id}\n", end="", flush=True)
    if world.rank == 0:
        np.save(sys.argv[1] if len(sys.argv) > 1 else "plate.npy", plate)
