# SPDX-License-Identifier: GPL-2.0-only
"""Under mpirun: an all-reduce and an all-to-all of several sizes, with every element checked."""

from array import array

from mpi4py import MPI  # type: ignore[import-not-found]

world = MPI.COMM_WORLD


def part(sender: int, receiver: int, length: int) -> "array[int]":
    first = (sender * world.size + receiver) << 32
    return array("q", range(first, first + length))


for length in (1, 1000, 2**18):
    mine = array("q", range(world.rank, world.rank + length))
    sums = array("q", bytes(8 * length))
    world.Allreduce(mine, sums)
    first = sum(range(world.size))
    assert sums == array("q", range(first, first + length * world.size, world.size))

    ranks = range(world.size)
    gathered = array("q", bytes(8 * length * world.size))
    world.Alltoall(sum((part(world.rank, rank, length) for rank in ranks), array("q")), gathered)
    assert gathered == sum((part(rank, world.rank, length) for rank in ranks), array("q"))
print(f"rank {world.rank} of {world.size} agrees")
