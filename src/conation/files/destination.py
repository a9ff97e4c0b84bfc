"""Putting files in a results folder without harm to what is there."""

import errno
import json
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from conation.core.errors import InputError
from conation.files.sources import FilePath, source_digest

RUN = "run.json"
FORMAT = "conation results"
FORMAT_VERSION = 1

_USUAL = (
    "subjects.csv",
    "group.csv",
    "comparison.csv",
    "trials.csv",
    "posterior.nc",
    "report.html",
)
_ELSEWHERE = "Choose another folder with --out"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_BLOCK = 4096


def read_run(folder: Path) -> dict[str, Any] | None:
    """A folder's run.json, or None if it has none of ours."""
    try:
        run = json.loads((folder / RUN).read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(run, dict) or run.get("format") != FORMAT:
        return None
    if run.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{folder} holds results in format {run.get('format_version')}, and this version of "
            f"conation knows format {FORMAT_VERSION}. Upgrade conation to use that folder."
        )
    listed = all(isinstance(run.get(key), dict) for key in ("files", "column_types"))
    return run if listed else None


def free_name(name: str, taken: Collection[str]) -> str:
    """A name may hold a user's label, so it is made safe on every file system, and unique."""
    stem = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:80] or "figure"
    while stem in taken:
        stem += f"-{len(taken) + 1}"
    return stem


def check_destination(
    out: FilePath, inputs: Iterable[object] = (), names: Iterable[str] = _USUAL
) -> None:
    """Refuse a folder that results could not go to. Call it before long work; it leaves no trace.

    Args:
        out: The folder, which need not exist.
        inputs: What the run reads. All but paths are ignored.
        names: The files that the run will write; by default, those of a fit.
    """
    folder = Path(out).expanduser()
    names = list(names)
    _replaceable(folder, names, inputs)
    try:
        for place in {(folder / name).parent for name in [RUN, *names]}:
            _try_writing(place.resolve())
    except OSError as error:
        message = f"Cannot write in {folder}: {error.strerror}. {_ELSEWHERE}"
        if error.errno in _NO_ROOM:
            raise OSError(error.errno, f"{message}, or make room") from error
        raise InputError(f"{message}.") from error


def _try_writing(folder: Path) -> None:
    """Only a real write shows a full disk, a quota, or a name that the file system refuses.

    Missing folders are made inside a hidden one, since another run may be making the real ones.
    """
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    work = _hidden_folder(nearest)
    try:
        copy = work / folder.relative_to(nearest)
        copy.mkdir(parents=True, exist_ok=True)
        with (copy / RUN).open("wb") as file:
            file.write(os.urandom(_BLOCK))
            file.flush()
            os.fsync(file.fileno())
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _hidden_folder(parent: Path) -> Path:
    folder = parent / f".conation-{uuid.uuid4().hex[:12]}"
    folder.mkdir(parents=True)
    return folder


def _replaceable(folder: Path, names: Sequence[str], inputs: Iterable[object]) -> list[str]:
    """The earlier results in a folder, run.json first. Anything else in the way is an error."""
    for name in [RUN, *names]:
        nearest = next(path for path in (folder / name).absolute().parents if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file, not a folder. {_ELSEWHERE}.")
    read = {Path(p).expanduser().resolve() for p in inputs if isinstance(p, str | PathLike)}
    if folder.resolve() in read:
        raise InputError(f"{folder} is the folder that this run reads. {_ELSEWHERE}.")
    run = read_run(folder)
    ours = [RUN, *(n for n, d in run["files"].items() if _as_written(folder, n, d))] if run else []
    for name in [RUN, *names]:
        path = folder / name
        if path.resolve() in read:
            raise InputError(f"{path} is an input, and results would replace it. {_ELSEWHERE}.")
        if os.path.lexists(path) and name not in ours:
            why = "has been edited" if run and name in run["files"] else "is not from conation"
            raise InputError(
                f"{path} {why}, and results would replace it. {_ELSEWHERE}, or move it."
            )
    return [name for name in ours if (folder / name).resolve() not in read]


def _as_written(folder: Path, name: str, digest: str) -> bool:
    path = folder / name
    inside = path.resolve().is_relative_to(folder.resolve()) and not Path(name).is_absolute()
    return inside and path.is_file() and not path.is_symlink() and source_digest(path) == digest


@contextmanager
def staged(out: FilePath, names: Sequence[str], inputs: Iterable[object]) -> Iterator[Path]:
    """A place to write `names` and run.json, which then take the earlier results' place."""
    folder = Path(out).expanduser()
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{name!r} cannot name a file in the results. Remove its slashes.")
    earlier = _replaceable(folder, names, inputs)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    work = _hidden_folder(folder)
    new = work / "new"
    old = work / "old"
    # run.json leaves first and arrives last, so that it never describes a mixture of two runs.
    moves = [(folder / name, old / name) for name in earlier]
    moves += [(new / name, folder / name) for name in [*names, RUN]]
    try:
        new.mkdir()
        yield new
        for name in [*names, RUN]:
            with (new / name).open("rb+") as file:
                os.fsync(file.fileno())
        _move_all(moves)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        # If earlier results could not be put back, this is the only copy of them.
        if not any(path.is_file() for path in old.rglob("*")):
            shutil.rmtree(work, ignore_errors=True)
        for path in [*{(folder / name).parent for name in earlier} - {folder}, *made]:
            with suppress(OSError):
                path.rmdir()


def _move_all(moves: Sequence[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        raise
