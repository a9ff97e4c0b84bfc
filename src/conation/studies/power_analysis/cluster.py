"""Replicates on Dask distributed. Workers need conation, but none of the user's files."""

import pickle
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from conation.core.errors import InputError
from conation.core.progress import log
from conation.studies.power_analysis.jobs import Job, attempt, completed, failure
from conation.studies.power_analysis.questions import Question, Replicate
from conation.studies.power_analysis.study import Study
from conation.studies.power_analysis.tally import Tally

_WINDOW = 1000
_PATIENCE = "10s"


def on_cluster(
    tasks: Iterator[Job], tallies: Sequence[Tally], address: str
) -> Generator[tuple[Job, Replicate], None, None]:
    """Tasks as they finish. Dask gives those of a lost worker to the others."""
    with _connect(address) as client:
        from cloudpickle import dumps

        log.info(f"The scheduler has {len(client.nthreads())} workers now; more may join.")
        parcels = {tally: dumps((tally.study, tally.question)) for tally in tallies}
        executor = client.get_executor(pure=False)
        ours = version("conation")

        def submit(task: Job) -> Future:
            return executor.submit(replicate, ours, parcels[task[0]], task[1])

        for task, future in completed(tasks, submit, _WINDOW):
            yield task, _result(future, address)


def replicate(release: str, parcel: bytes, index: int) -> Replicate:
    """What a worker runs."""
    if version("conation") != release:
        raise InputError(
            f"A worker has conation {version('conation')}, not {release}. Install the same on all."
        )
    return attempt(*_opened(parcel), index)


@lru_cache(maxsize=16)
def _opened(parcel: bytes) -> tuple[Study, Question]:
    """Once for each study, since a fresh copy of a user's model would be compiled afresh."""
    return pickle.loads(parcel)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. Run pip install "conation[cluster]".') from None
    try:
        return Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--scheduler {address}: {error}. Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786."
        ) from None


def _result(future: Future, address: str) -> Replicate:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        return failure(error)
    except CancelledError:
        raise ConnectionError(
            f"Lost the scheduler at {address}. Run the same command to resume"
        ) from None
    except ImportError as error:
        raise InputError(f"On a worker: {error}. Install the same packages on all.") from None
