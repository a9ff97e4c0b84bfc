"""Run the replicates that are not stored yet, here or on a cluster, and store each at once."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from conation.core.numerics import cores
from conation.core.progress import log, progress_bar
from conation.files.sources import FilePath
from conation.studies.power_analysis.jobs import Job, attempt, completed, uses_planner
from conation.studies.power_analysis.questions import FAILED, Replicate
from conation.studies.power_analysis.store import Store
from conation.studies.power_analysis.study import Study
from conation.studies.power_analysis.tally import Tally

# A replicate holds the interpreter's lock about half of the time, so more threads gain nothing.
_THREADS = 2


def fill(tallies: Sequence[Tally], out: FilePath | None, scheduler: str | None) -> None:
    """Add every replicate to its tally. Failures are not stored, so a resumed run tries again."""
    stores = {} if out is None else {t: Store(out, t.study, t.question) for t in tallies}
    for tally, store in stores.items():
        for index in range(tally.repeats):
            if stored := store.read(index):
                tally.add(index, stored)
    whole = sum(t.repeats for t in tallies)
    reused = sum(len(t.rows) for t in tallies)
    log.info(f"Replicates: {whole - reused:,} to run, {reused:,} stored already.")
    if reused == whole:
        return
    jobs = ((t, index) for t in tallies for index in range(t.repeats) if index not in t.rows)
    if scheduler is None:
        finished = _here(jobs, tallies[0].study)
    else:
        from conation.studies.power_analysis.cluster import on_cluster

        finished = on_cluster(jobs, tallies, scheduler)
    work = sum(_size(t.study) * (t.repeats - len(t.rows)) for t in tallies)
    done = 0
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


def _here(jobs: Iterator[Job], first: Study) -> Generator[tuple[Job, Replicate], None, None]:
    def run(job: Job) -> Replicate:
        return attempt(job[0].study, job[0].question, job[1])

    # NUTS has its own threads. The first replicate compiles, which two would each do in full.
    alone = uses_planner(first) or first.analysis.method == "nuts" or cores() < _THREADS
    for job in islice(jobs, None if alone else 1):
        yield job, run(job)
    with ThreadPoolExecutor(_THREADS) as pool:
        for job, future in completed(jobs, lambda job: pool.submit(run, job), _THREADS):
            yield job, future.result()


def _size(study: Study) -> int:
    return study.subjects * study.design.trials
