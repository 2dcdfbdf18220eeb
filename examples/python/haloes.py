"""Neighbours and haloes of each rank's particles: mpirun -n 3 python haloes.py"""

import kith
import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
i = np.arange(1000) + 1000 * comm.rank
positions = np.outer(i * i, [1237, 4561, 7919]) % 10007 / 100

tree = kith.Tree(positions, box=100.07, comm=comm)
distances, indices = tree.knn(8, exclude_self=True)
labels = tree.fof(5.0)
haloes = tree.catalogue(5.0, min_members=10, masses=np.full(1000, 2.0))

nearest = f"nearest {indices[0, 0]} at {distances[0, 0]:.6f}"
print(f"rank {comm.rank}: {nearest}, label {labels[0]}, {haloes.total_groups} haloes")
