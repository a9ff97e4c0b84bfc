"""A design from a built-in name, a TOML file, or a task written in Python."""

import os
import runpy
from pathlib import Path

from conation.core.errors import InputError, unknown
from conation.core.task import Task
from conation.core.users_code import users_code
from conation.tasks import limits
from conation.tasks.design import Design
from conation.tasks.design_file import parse_design
from conation.tasks.written import written_design


def builtin_designs() -> dict[str, Path]:
    """The file of each built-in design, by name."""
    paths = (Path(__file__).parent / "designs").glob("*.toml")
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def load_design(name_or_path: str | os.PathLike[str] | Design | Task) -> Design:
    """Read and check a design.

    Args:
        name_or_path: A built-in name, a TOML file, a `Task`, or `path/to/file.py:name` for one.
            A `Design` is returned as it is.
    """
    if isinstance(name_or_path, Design):
        return name_or_path
    if isinstance(name_or_path, Task):
        return written_design(name_or_path)
    if not isinstance(name_or_path, str | os.PathLike):
        raise InputError(
            f"{name_or_path!r} is not a design. For a Task, add the brackets: MyTask()."
        )
    given = os.fspath(name_or_path)
    file, _, variable = given.rpartition(":")
    if file.endswith(".py"):
        return _from_python(Path(file), variable)
    if given.endswith(".py"):
        raise InputError(f"Say which task in {given} to use, as {given}:NAME.")
    builtin = builtin_designs()
    path = builtin.get(given, Path(given)) if isinstance(name_or_path, str) else Path(given)
    try:
        with path.open(encoding="utf-8-sig") as stream:
            text = stream.read(limits.FILE_LENGTH + 1)
    except UnicodeDecodeError:
        raise InputError(f"{given}: this is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        if isinstance(error, FileNotFoundError) and given == path.stem:
            raise unknown("design", given, builtin) from None
        raise InputError(f"{given}: cannot read the design ({error.strerror}).") from None
    return parse_design(text, name=path.stem, source=given)


def _from_python(path: Path, variable: str) -> Design:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give your task as path/to/file.py:NAME.")
    with users_code([str(path)], str(path)):
        defined = runpy.run_path(str(path))
    tasks = {name: value for name, value in defined.items() if isinstance(value, Task)}
    if not tasks:
        raise InputError(f"{path} defines no task. Add a line such as {variable} = MyTask().")
    if variable not in tasks:
        raise unknown("task", variable, tasks, str(path))
    return written_design(tasks[variable], path.read_text(encoding="utf-8"))
