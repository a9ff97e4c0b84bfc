"""Compiled code on disk, for JAX to reuse in later processes.

JAX's own store writes in place and never rewrites an entry, so one that a full disk or a kill cut
short stays damaged. Its size limit needs a lock and a time stamp beside each entry: it cannot read
a read-only folder, and stores nothing more once a stamp is missing. So this takes its place.
"""

import hashlib
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax
from jax._src import compilation_cache
from jax._src.compilation_cache_interface import CacheInterface
from platformdirs import user_cache_path

_MOST_BYTES = 128 * 2**20
# JAX's own entries end in "-cache" too, so those that its store left here are dropped in turn.
_SUFFIX = "-checked-cache"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CodeCache(CacheInterface):
    """One file an entry: a checksum, then the code. Processes share the folder with no lock.

    An entry that cannot be read or written only costs the time to compile it, so nothing is said.
    """

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._path = folder
        self._most_bytes = most_bytes

    def get(self, key: str) -> bytes | None:
        """None if the entry is missing or damaged. JAX then compiles it and puts it again."""
        path = self._path / f"{key}{_SUFFIX}"
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        code = stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() != stored[:_CHECKSUM_BYTES]:
            return None
        with suppress(OSError):
            path.touch()
        return code

    def put(self, key: str, value: bytes) -> None:
        partial = self._path / f"{uuid.uuid4().hex}{_SUFFIX}"
        with suppress(OSError):
            self._path.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(hashlib.sha256(value).digest() + value)
                partial.replace(self._path / f"{key}{_SUFFIX}")
            finally:
                partial.unlink(missing_ok=True)
                self._prune()

    def _prune(self) -> None:
        """Keep the most recently used entries that fit."""
        entries = {}
        for path in self._path.glob("*-cache"):
            # Another process may have just dropped it.
            with suppress(FileNotFoundError):
                entries[path] = path.stat()
        total = 0
        for path in sorted(entries, key=lambda path: -entries[path].st_mtime_ns):
            total += entries[path].st_size
            if total > self._most_bytes:
                path.unlink(missing_ok=True)


@cache
def keep_compiled_code() -> None:
    """Turn on JAX's persistent cache, unless the user has set it up already."""
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    folder = user_cache_path("conation")
    asked = jax.config.values["jax_compilation_cache_max_size"]
    # JAX has no public way to be given a store.
    compilation_cache._cache = CodeCache(folder, _MOST_BYTES if asked < 0 else asked)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
