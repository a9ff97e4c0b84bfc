"""Cubic interpolation of planned tables along the grid of a control parameter."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from conation.core.parameters import Array


def stencil(position: Array, grid: np.ndarray) -> tuple[Array, list[Array]]:
    """The first of four neighbouring grid points, and their weights in a cubic through them.

    Past the ends of the grid, where planning no longer changes, the end's value holds.
    """
    place = (jnp.clip(position, grid[0], grid[-1]) - grid[0]) / (grid[1] - grid[0])
    first = jnp.clip(jnp.floor(jax.lax.stop_gradient(place)) - 1, 0, len(grid) - 4)
    a, b, c, d = (place - first - point for point in range(4))
    weights = [-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6]
    return first.astype(jnp.int32), weights


def look_up(table: Array, entry: Array, first: Array, weights: list[Array]) -> Array:
    """Interpolate each lane's entry of a table shaped (states, grid, ...): (..., lanes)."""
    _, points, *inner = table.shape
    size = math.prod(inner)
    flat = table.ravel()

    def neighbours(start: Array) -> Array:
        return jax.lax.dynamic_slice(flat, [start], [4 * size], allow_negative_indices=False)

    # Without the barrier, XLA would fetch them again for every use.
    found = jax.vmap(neighbours, out_axes=1)((entry.astype(jnp.int32) * points + first) * size)
    found = jax.lax.optimization_barrier(found).reshape(4, *inner, -1)
    return sum(weight * values for weight, values in zip(weights, found, strict=True))
