"""Which device compiled code runs on: the CPU, or a GPU where one is asked for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import jax

from conation.core.errors import InputError, unknown

DEVICES = ("cpu", "gpu")
_GPU_PLATFORMS = ("gpu", "cuda", "rocm")

# The device of each open `running_on` block, the newest last. It belongs to the process, since
# worker threads inherit neither JAX's default device nor context variables.
_open_blocks: dict[object, str] = {}


@contextmanager
def running_on(device: str) -> Iterator[None]:
    """Run models on a device within this block, in every thread of the process.

    Where blocks overlap, the one opened last holds. JAX's own settings are left as they are.

    Args:
        device: "cpu" or "gpu", in any case.

    Raises:
        InputError: The device is unknown, or JAX can use no GPU. The message says why not.
    """
    name = str(device).strip().casefold()
    if name not in DEVICES:
        raise unknown("device", str(device), DEVICES)
    if name == "gpu":
        _find_device(name)
    block = object()
    _open_blocks[block] = name
    try:
        yield
    finally:
        del _open_blocks[block]


def device_name() -> str:
    """Where models run at present: "cpu" or "gpu"."""
    return ["cpu", *_open_blocks.values()][-1]


def current_device() -> Any:
    """The JAX device on which models run at present."""
    return _find_device(device_name())


@cache
def _first_process() -> int:
    """The process in which we first ran JAX. A forked child inherits the answer."""
    return os.getpid()


def _find_device(name: str) -> Any:
    if os.getpid() != _first_process():
        # A fork copies none of JAX's threads, and the child would wait for them for ever.
        raise RuntimeError(
            "This process was forked after conation had run a model, and JAX cannot run in such a "
            'process. Start workers with multiprocessing.get_context("spawn"), and put the '
            'script\'s work under `if __name__ == "__main__":`.'
        )
    try:
        return jax.devices(name)[0]
    # JAX fails an assertion if JAX_PLATFORMS names only CUDA and the machine has no GPU.
    except (RuntimeError, AssertionError) as error:
        if name == "cpu":
            raise
        raise InputError(
            f"--device gpu: {_why_no_gpu(error)} Leave --device out to use the CPU."
        ) from None


def _why_no_gpu(error: Exception) -> str:
    if sys.platform == "darwin":
        return "Apple's GPUs (Metal) lack float64, which a fit needs."
    platforms = jax.config.values["jax_platforms"]
    if platforms and not _names_a_gpu(platforms):
        return f"JAX_PLATFORMS is {platforms!r}, which leaves out the GPU. Unset it."
    if not any(_names_a_gpu(plugin.value) for plugin in entry_points(group="jax_plugins")):
        return (
            "this JAX has no CUDA plugin. On Linux or WSL with an NVIDIA GPU, add it with "
            f'pip install "jax[cuda13]=={jax.__version__}".'
        )
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    hidden = "" if visible is None else f" CUDA_VISIBLE_DEVICES is {visible!r}."
    said = str(error).partition("\n")[0].rstrip(".") or "no device"
    return (
        f"JAX has a GPU plugin, but found no GPU or no driver that works ({said}).{hidden} Check "
        "that nvidia-smi lists a GPU, with a driver new enough for the plugin's CUDA."
    )


def _names_a_gpu(text: str) -> bool:
    return any(platform in text for platform in _GPU_PLATFORMS)
