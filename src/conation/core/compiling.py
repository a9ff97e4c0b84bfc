"""How models are compiled: on the CPU, in float64, each function as one kernel, and cached."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from conation.core.cache import keep_compiled_code

_OPTIONS = {
    # Chains and replicates are what run in parallel. Splitting a 100 µs kernel only burns CPU.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    # Library kernels cannot be called from inside a single compiled kernel.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 2,
}


@cache
def _first_process() -> int:
    """The process in which we first ran JAX. A forked child inherits the answer."""
    return os.getpid()


@contextmanager
def precision() -> Iterator[None]:
    """Float64 on the CPU, for this thread and this block alone."""
    if os.getpid() != _first_process():
        # A fork copies none of JAX's threads, and the child would wait for them for ever.
        raise RuntimeError(
            "This process was forked after conation had run a model, and JAX cannot run in such a "
            'process. Start workers with multiprocessing.get_context("spawn"), and put the '
            'script\'s work under `if __name__ == "__main__":`.'
        )
    keep_compiled_code()
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        yield


def resident(tree: Any) -> Any:
    """Arrays handed over to JAX once, for use in many calls."""
    with precision():
        return jax.device_put(tree)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function whose first argument is hashable and fixes its structure.

    The result takes and returns NumPy arrays. XLA's CPU runtime spends microseconds on each step
    of a loop, more than a trial's arithmetic takes, so the whole body is marked as one kernel.
    """

    plain = jax.jit(function, static_argnums=0)
    kernel = jax.jit(_as_one_kernel(function), static_argnums=0, compiler_options=_OPTIONS)
    unsuited = set()

    @wraps(function)
    def call(structure: Any, *arguments: Any) -> Any:
        with precision():
            if structure not in unsuited:
                try:
                    return jax.tree.map(np.asarray, kernel(structure, *arguments)[0])
                except jax.errors.JaxRuntimeError:
                    # A user's model may sort or scatter, which one kernel cannot hold.
                    unsuited.add(structure)
            return jax.tree.map(np.asarray, plain(structure, *arguments))

    return call


def _as_one_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """XLA aborts on a kernel with an empty or unread argument. So empty ones are made inside it,
    and a second result reads the rest."""

    @wraps(function)
    def marked(structure: Any, *arguments: Any) -> Any:
        leaves, tree = jax.tree.flatten(arguments)

        def body(passed: list[Any]) -> Any:
            pairs = zip(passed, leaves, strict=True)
            whole = [jnp.zeros(b.shape, b.dtype) if a is None else a for a, b in pairs]
            read = sum(
                jax.lax.slice(a, (0,) * a.ndim, (1,) * a.ndim).reshape(()).astype(float)
                for a in passed
                if a is not None
            )
            return function(structure, *jax.tree.unflatten(tree, whole)), read

        results, read = jax.jit(body)([leaf if leaf.size else None for leaf in leaves])
        return results, set_xla_metadata(read, xla_cpu_small_call="true", inlineable="false")

    return marked


def padded_size(size: int, steps: int = 8) -> int:
    """The next of `steps` sizes in each doubling, so that similar tables share compiled code."""
    unit = max(1, (1 << (size - 1).bit_length()) // (2 * steps))
    return -(-size // unit) * unit
