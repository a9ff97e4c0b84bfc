"""Run the replicates that are not stored yet, here or on a cluster, and store each at once."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, nullcontext
from itertools import islice

from conation.core.numerics import cores
from conation.core.progress import log, progress_bar
from conation.files.sources import FilePath
from conation.studies.power_analysis.questions import FAILED, Question, Replicate
from conation.studies.power_analysis.store import Store
from conation.studies.power_analysis.study import Study
from conation.studies.power_analysis.tally import Tally

Task = tuple[Tally, int]
"""A study's tally, and the index of a replicate."""

# A replicate holds the interpreter's lock about half of the time, so more threads gain nothing.
_THREADS = 2
# Replicates share a planner, which remembers the states that it has solved.
_PLANNER = threading.Lock()


def attempt(study: Study, question: Question, index: int) -> Replicate:
    """One replicate. If it fails, that is its result, and the others go on."""
    try:
        with _PLANNER if _plans(study) else nullcontext():
            return question(study, index)
    except MemoryError:
        raise
    except Exception as error:
        return failure(error)


def failure(error: Exception) -> Replicate:
    return Replicate(FAILED, {"error": f"{type(error).__name__}: {error}"[:500]})


def fill(tallies: Sequence[Tally], out: FilePath | None, scheduler: str | None) -> None:
    """Add every replicate to its tally. Failures are not stored, so a resumed run tries again."""
    stores = {} if out is None else {t: Store(out, t.study, t.question) for t in tallies}
    for tally, store in stores.items():
        for index in range(tally.repeats):
            if stored := store.read(index):
                tally.add(index, stored)
    whole, reused = sum(t.repeats for t in tallies), sum(len(t.rows) for t in tallies)
    log.info(f"Replicates: {whole - reused:,} to run, {reused:,} stored already.")
    if reused == whole:
        return
    tasks = ((t, index) for t in tallies for index in range(t.repeats) if index not in t.rows)
    if scheduler is None:
        finished = _here(tasks, tallies[0].study)
    else:
        from conation.studies.power_analysis.cluster import on_cluster

        finished = on_cluster(tasks, tallies, scheduler)
    work, done = sum(_size(t.study) * (t.repeats - len(t.rows)) for t in tallies), 0
    warned = False
    with progress_bar("Replicates") as update, closing(finished):
        update(f"{reused:,} of {whole:,}", 0, work)
        for count, ((tally, index), replicate) in enumerate(finished, reused + 1):
            if stores and replicate.status != FAILED:
                try:
                    stores[tally].write(index, replicate)
                except OSError as error:
                    if not warned:
                        log.warning(
                            f"Cannot store replicates in {out}: {error.strerror}. The run goes "
                            "on, but if it is stopped, those not stored will have to run again."
                        )
                    warned = True
            tally.add(index, replicate)
            done += _size(tally.study)
            update(f"{count:,} of {whole:,}", done, work)


def completed(
    tasks: Iterator[Task], submit: Callable[[Task], Future], window: int
) -> Iterator[tuple[Task, Future]]:
    """Tasks as they finish, with at most `window` under way."""
    running: dict[Future, Task] = {}
    while True:
        running |= {submit(task): task for task in islice(tasks, window - len(running))}
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def _here(tasks: Iterator[Task], first: Study) -> Generator[tuple[Task, Replicate], None, None]:
    def run(task: Task) -> Replicate:
        return attempt(task[0].study, task[0].question, task[1])

    # NUTS has its own threads. The first replicate compiles, which two would each do in full.
    alone = _plans(first) or first.analysis.method == "nuts" or cores() < _THREADS
    for task in islice(tasks, None if alone else 1):
        yield task, run(task)
    with ThreadPoolExecutor(_THREADS) as pool:
        for task, future in completed(tasks, lambda task: pool.submit(run, task), _THREADS):
            yield task, future.result()


def _plans(study: Study) -> bool:
    return any(model.learner.plans for model in study.fitted)


def _size(study: Study) -> int:
    return study.subjects * study.design.trials
