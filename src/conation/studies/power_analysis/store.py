"""Finished replicates on disk, so that a run can resume: replicates/KEY/INDEX.json."""

import hashlib
import json
import uuid
from functools import cache
from importlib.metadata import version
from pathlib import Path

import conation
from conation.files.sources import FilePath
from conation.studies.power_analysis.questions import Question, Replicate
from conation.studies.power_analysis.study import Study

FOLDER = "replicates"


@cache
def _software() -> list[str]:
    """Our own code is hashed, since in a checkout it changes while its version stays the same."""
    sources = sorted(Path(conation.__file__).parent.rglob("*.py"))
    ours = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return [ours, *map(version, ("blackjax", "jax", "numpy"))]


class Store:
    """One study's replicates for one question. The key is a hash of all that bears on them, so
    changed settings look in another folder."""

    def __init__(self, out: FilePath, study: Study, question: Question) -> None:
        settings = repr([_software(), study.settings, question])
        key = hashlib.sha256(settings.encode()).hexdigest()[:24]
        self.folder = Path(out).expanduser() / FOLDER / key

    def read(self, index: int) -> Replicate | None:
        """None if it is not there, or if a power cut left it incomplete."""
        try:
            return Replicate(**json.loads(self._path(index).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, index: int, replicate: Replicate) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        partial = self.folder / f".{uuid.uuid4().hex}"
        try:
            partial.write_text(json.dumps(replicate._asdict()), encoding="utf-8")
            partial.replace(self._path(index))
        finally:
            partial.unlink(missing_ok=True)

    def _path(self, index: int) -> Path:
        return self.folder / f"{index + 1}.json"
