import multiprocessing
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing
import conation

def work():
    trials = conation.simulate("satiety", "salience", 3)
    return conation.fit(trials, "salience", method="laplace")

def in_a_child(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        return pool.apply_async(work).get(120)

if __name__ == "__main__":
    before = in_a_child("fork")
    here = work()
    print(before.posterior.equals(here.posterior))
    try:
        in_a_child("fork")
    except RuntimeError as error:
        print(error)
    print(in_a_child("spawn").posterior.equals(here.posterior))
"""


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork here")
@pytest.mark.slow
def test_a_child_works_or_gives_a_remedy_that_does(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    forked_before, forked_after, spawned = done.stdout.splitlines()
    assert forked_before == spawned == "True"
    assert 'multiprocessing.get_context("spawn")' in forked_after
