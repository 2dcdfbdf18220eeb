"""Spreads points evenly through a periodic box, by gradient descent on their neighbours' distances."""

import jax
import kith
from jax import Array


def crowding(points: Array) -> Array:
    distances, _ = kith.knn(points, 6, box=1.0, exclude_self=True)
    return jax.numpy.exp(-distances / 0.05).sum()


step = jax.jit(lambda points: points - 0.001 * jax.grad(crowding)(points))

points = jax.random.uniform(jax.random.key(0), (1000, 3))
before = crowding(points)
for _ in range(20):
    points = step(points)
print(f"crowding fell from {before:.0f} to {crowding(points):.0f}")
