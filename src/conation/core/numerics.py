"""How NumPy should behave while we work, and how many cores we work on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def cores() -> int:
    """Those that this process may use, which on a cluster are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def quiet_numpy() -> Iterator[None]:
    """Also a decorator. Our matrices are small, so more BLAS threads only spin. And far-out draws
    overflow as a matter of course; they get no weight, so a warning would only alarm."""
    with _controller().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield
