import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from conation.core.cache import CodeCache

ENTRY = b"x" * 1000
COUNT_HITS = """
import jax, logging, conation
logging.getLogger("conation").setLevel("WARNING")
hits = []
jax.monitoring.register_event_listener(lambda event: hits.append(event.endswith("/cache_hits")))
fit = conation.fit(conation.simulate("satiety", "salience", 2), "salience", method="laplace")
print(fit.comparison["log_evidence"][0], sum(hits))
"""


def size(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME moves the cache on Linux")
@pytest.mark.slow
def test_damaged_entries_are_repaired_in_silence(tmp_path):
    def run():
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", COUNT_HITS], env=environment, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    total, _ = run()
    for path in (tmp_path / "conation").iterdir():
        path.write_bytes(path.read_bytes()[:-100])
    assert run() == [total, "0"]
    again, hits = run()
    assert again == total
    assert int(hits) > 0


def test_the_least_recently_used_go_first_and_other_files_stay(tmp_path):
    cache = CodeCache(tmp_path, 3500)
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "left-by-jax-cache").write_bytes(ENTRY)
    cache.put("used", ENTRY)
    cache.put("unused", ENTRY)
    for age, pattern in enumerate(["unused*", "used*", "left*", "notes*"]):
        os.utime(next(tmp_path.glob(pattern)), (1000 - age, 1000 - age))
    assert cache.get("used") == ENTRY
    cache.put("new", ENTRY)
    cache.put("newer", ENTRY)
    left = {path.name.split("-")[0] for path in tmp_path.iterdir()}
    assert left == {"notes.txt", "used", "new", "newer"}


def test_writers_at_once_give_whole_entries_within_the_limit(tmp_path):
    def work(worker):
        cache = CodeCache(tmp_path, 10_000)
        found = []
        for key in range(60):
            cache.put(str(key), bytes([key]) * 1000)
            found.append(cache.get(str(key)))
            assert found[-1] in (None, bytes([key]) * 1000)
        return found

    with ThreadPoolExecutor(4) as pool:
        assert all(any(found) for found in pool.map(work, range(4)))
    assert size(tmp_path) <= 10_000


def test_a_folder_that_cannot_be_made_only_means_no_cache(tmp_path):
    (tmp_path / "file").touch()
    cache = CodeCache(tmp_path / "file" / "cache", 10_000)
    cache.put("key", ENTRY)
    assert cache.get("key") is None
