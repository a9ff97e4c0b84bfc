"""How models are compiled: in float64, cached, and on the CPU each function as one kernel."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.xla_metadata import set_xla_metadata

from conation.core.cache import keep_compiled_code
from conation.core.devices import current_device, device_name
from conation.core.model import Model
from conation.core.progress import log

_CPU_OPTIONS = {
    # Chains and replicates are what run in parallel. Splitting a 100 µs kernel only burns CPU.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    # Library kernels cannot be called from inside a single compiled kernel.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 2,
}

_OUT_OF_MEMORY = re.compile("RESOURCE_EXHAUSTED|out of memory|cannot allocate", re.IGNORECASE)

_slow_causes: dict[Model, str] = {}
_slow_causes_lock = threading.Lock()


@contextmanager
def precision() -> Iterator[Any]:
    """Float64 on the present device, which is yielded, for this thread and this block alone."""
    device = current_device()
    keep_compiled_code()
    with jax.enable_x64(True), jax.default_device(device):
        yield device


def resident(tree: Any) -> Any:
    """Arrays handed over to JAX once, for use in many calls."""
    with precision():
        return jax.device_put(tree)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function whose first argument is hashable and fixes its structure.

    The result takes and returns NumPy arrays. XLA's CPU runtime spends microseconds on each step
    of a loop, more than a trial's arithmetic takes, so there the whole body is marked as one
    kernel. A model that one kernel cannot hold runs as ordinary JAX, with a warning.
    """

    plain = jax.jit(function, static_argnums=0)
    kernel = jax.jit(_as_one_kernel(function), static_argnums=0, compiler_options=_CPU_OPTIONS)
    unsuited = set()

    @wraps(function)
    def call(structure: Any, *arguments: Any) -> Any:
        with precision() as device:
            if device.platform != "cpu" or structure in unsuited:
                return jax.tree.map(np.asarray, plain(structure, *arguments))
            try:
                return jax.tree.map(np.asarray, kernel(structure, *arguments)[0])
            except jax.errors.JaxRuntimeError as error:
                failure = str(error)
                if _OUT_OF_MEMORY.search(failure):
                    raise
            # The kernel is to blame only if the same code runs without it.
            results = jax.tree.map(np.asarray, plain(structure, *arguments))
            unsuited.add(structure)
            program = plain.lower(structure, *arguments).as_text()
            _report_slow(structure, _explain(failure, program))
            return results

    return call


def slow_cause(model: Model) -> str | None:
    """Why a configured model has run slowly on the CPU, and the remedy; None if it has not.

    The cause is found by compiling, so ask after the model has run. A GPU has no single kernel to
    lose, so there the answer is None.
    """
    return _slow_causes.get(model) if device_name() == "cpu" else None


def _report_slow(structure: Any, explanation: str) -> None:
    """Keep the cause, and warn of it the first time that the model meets one."""
    holder = getattr(structure, "structure", structure)
    model = getattr(holder, "model", holder)
    cause = f"cannot be compiled as one kernel, so it runs many times slower. {explanation}"
    if not isinstance(model, Model):
        log.warning(f"Part of the computation {cause}")
        return
    with _slow_causes_lock:
        if model not in _slow_causes:
            _slow_causes[model] = f"The model {cause}"
            log.warning(f"{model.name} {cause}")


def _explain(failure: str, program: str) -> str:
    """The operation to blame, from XLA's error or else the lowered program, and the remedy.

    XLA turns a scatter to a fixed index into a slice, so only its error can blame a scatter.
    """
    if "scatter" in failure.casefold():
        return (
            "It uses a scatter, as in x.at[index].set(new) or the gradient of x[index]. Select "
            "with masks instead, as in jnp.where(event.action, new, old)."
        )
    if re.search(r"hlo\.(sort|top_k)", program):
        return (
            "It uses a sort, as in jnp.sort, argsort or median. Compare and select with masks "
            "instead, as in jnp.where(q == q.max(axis=0), new, old)."
        )
    remedy = "Keep to arithmetic, sums and masks such as jnp.where."
    if outside := re.search(r"hlo\.(?:custom_call @(\w+)|(fft|convolution))", program):
        return f"It calls a routine outside the kernel, {outside[1] or outside[2]}. {remedy}"
    said = failure.partition("\n")[0][:200].rstrip(".")
    return f"XLA says: {said}. {remedy}"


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
