"""One replicate as a job, which a thread or a cluster's worker can run."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from itertools import islice

from conation.studies.power_analysis.questions import FAILED, Question, Replicate
from conation.studies.power_analysis.study import Study
from conation.studies.power_analysis.tally import Tally

Job = tuple[Tally, int]
"""A study's tally, and the index of a replicate."""

# Replicates share a planner, which remembers the states that it has solved.
_PLANNER = threading.Lock()


def attempt(study: Study, question: Question, index: int) -> Replicate:
    """One replicate. If it fails, that is its result, and the others go on."""
    try:
        with _PLANNER if uses_planner(study) else nullcontext():
            return question(study, index)
    except MemoryError:
        raise
    except Exception as error:
        return failure(error)


def failure(error: Exception) -> Replicate:
    return Replicate(FAILED, {"error": f"{type(error).__name__}: {error}"[:500]})


def completed(
    jobs: Iterator[Job], submit: Callable[[Job], Future], window: int
) -> Iterator[tuple[Job, Future]]:
    """Jobs as they finish, with at most `window` under way."""
    running: dict[Future, Job] = {}
    while True:
        running |= {submit(job): job for job in islice(jobs, window - len(running))}
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def uses_planner(study: Study) -> bool:
    """Whether any model of the study uses the planner."""
    return any(model.learner.plans for model in study.fitted)
