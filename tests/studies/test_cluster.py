"""A real scheduler and two worker processes, on the loopback interface alone."""

import concurrent.futures
import os
import signal
import socket
import subprocess
import sys

import pytest
from studies.power_analysis_cases import DESIGN, EXACT, OWN_MODEL, assert_same

import conation
from conation.studies.power_analysis.store import Store

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

LOOPBACK = "127.0.0.1"


def scheduler_alone():
    hidden = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    return distributed.LocalCluster(n_workers=0, host=LOOPBACK, scheduler_kwargs=hidden)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Its workers have no nanny, so one that is ended stays so."""
    folder = tmp_path_factory.mktemp("dask")
    with scheduler_alone() as cluster, distributed.Client(cluster, set_as_default=False) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--nthreads=1", f"--host={LOOPBACK}", "--no-dashboard"]
        command += [f"--dashboard-address={LOOPBACK}:0", f"--local-directory={folder}"]
        # As under a nanny. This process's linear algebra has more threads, which must not matter.
        variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        workers = [subprocess.Popen(command, env=variables) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_job_survives_the_loss_of_a_worker(client, tmp_path, monkeypatch):
    job = {"design": DESIGN, "model": "salience", "subjects": 30, "repeats": 40, "set": EXACT}
    local = conation.power(**job)
    processes, write, stored = client.run(os.getpid), Store.write, []
    assert len({os.getpid(), *processes.values()}) == 3

    def then_end_a_worker(store, index, replicate):
        write(store, index, replicate)
        stored.append(index)
        if len(stored) == 5:
            busy = next(worker for worker, tasks in client.processing().items() if tasks)
            os.kill(processes[busy], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    monkeypatch.setattr(Store, "write", then_end_a_worker)
    remote = conation.power(**job, scheduler=client.scheduler.address, out=tmp_path, report=False)
    assert len(client.nthreads()) == 1
    assert len(stored) == 60
    assert_same(remote, local)


def test_a_users_model_travels_to_the_workers(client, tmp_path):
    (file := tmp_path / "own.py").write_text(OWN_MODEL)
    held = {"baseline": 0.0, "gain": 1.0, "noise": 0.1}
    job = {"design": DESIGN, "model": f"{file}:model", "subjects": 20, "repeats": 3, "set": held}
    assert_same(
        conation.recover(**job, scheduler=client.scheduler.address), conation.recover(**job)
    )


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch):
    monkeypatch.setattr("conation.studies.power_analysis.cluster._PATIENCE", "200ms")
    with socket.socket() as ours:
        ours.bind((LOOPBACK, 0))
        address = f"tcp://{LOOPBACK}:{ours.getsockname()[1]}"
        with pytest.raises(conation.InputError, match="dask scheduler"):
            conation.recover(DESIGN, "salience", 20, 1, set=EXACT, scheduler=address)


def test_losing_the_scheduler_ends_the_run(monkeypatch):
    monkeypatch.setattr("conation.studies.power_analysis.cluster._PATIENCE", "2s")
    with scheduler_alone() as cluster:

        def closed_once_busy(*arguments, **named):
            cluster.close()
            return concurrent.futures.wait(*arguments, **named, timeout=60)

        monkeypatch.setattr("conation.studies.power_analysis.jobs.wait", closed_once_busy)
        with pytest.raises(ConnectionError, match="same command to resume"):
            conation.recover(
                DESIGN, "salience", 20, 2, set=EXACT, scheduler=cluster.scheduler_address
            )
