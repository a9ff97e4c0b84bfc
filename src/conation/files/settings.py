"""A TOML file of keyword arguments, for any public function."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, Unpack, cast, get_args, get_origin

from conation.core.errors import InputError, unknown
from conation.files.delimited import decoded
from conation.files.sources import FilePath

Function = TypeVar("Function", bound=Callable[..., Any])

REQUIRED: Any = object()
"""The default of an argument that must be given, either directly or in a settings file."""

_ARGUMENTS: ContextVar[dict[str, Any]] = ContextVar("arguments")

_MOST_BYTES = 2**20
_MOST_DOTS = 1000
_PATHS = ("out", "outcomes", "covariates")


def read_settings(path: FilePath, function: Callable[..., object] | None = None) -> dict[str, Any]:
    """The keyword arguments in a settings file, with its paths made relative to it.

    Args:
        path: The file. A key may be spelled as its flag is, such as `min-ess` or `no-report`.
        function: If given, keys and values are checked against its signature.
    """
    path = Path(path).expanduser()
    parameters = _signature(function).parameters if function else {}
    valid = [name for name in parameters if name != "settings"]
    settings: dict[str, Any] = {}
    for typed, value in _document(path).items():
        key = typed.replace("-", "_")
        if key.startswith("no_") and key not in valid and isinstance(value, bool):
            key = key.removeprefix("no_")
            value = not value
        if key in settings:
            raise InputError(f"{path}: {key} is given twice. Keep one.")
        if function and key not in valid:
            raise unknown("setting", typed, valid, str(path))
        annotation = parameters[key].annotation if function else Any
        is_path = key in _PATHS or any(word in str(annotation) for word in ("Path", "TableSource"))
        value = _beside(path.parent, key, value, is_path)
        settings[key] = _checked(value, annotation, f"{path}: {typed}")
    return settings


def accepts_settings(function: Function) -> Function:
    """Fill a function's arguments from the file that its `settings` names.

    An argument that is passed, and is not None, wins over the file. Where both give a table,
    such as `set`, the two are merged.

    Type checkers see the function as it is written. So it declares `settings` itself, and an
    argument with no default of its own has the default `REQUIRED`.
    """
    signature = _signature(function)
    name = function.__name__

    @wraps(function)
    def call(*args: Any, settings: FilePath | None = None, **kwargs: Any) -> Any:
        for keyword in kwargs:
            if keyword not in signature.parameters:
                raise TypeError(*unknown("argument", keyword, signature.parameters, name).args)
        stored = {} if settings is None else read_settings(settings, function)
        arguments = _merged(stored, signature.bind_partial(*args, **kwargs).arguments)
        for key, parameter in signature.parameters.items():
            if parameter.default is parameter.empty and key not in arguments:
                raise InputError(f"{name} needs `{key}`. Give it directly or in a settings file.")
        complete = signature.bind(**arguments)
        complete.apply_defaults()
        token = _ARGUMENTS.set(complete.arguments)
        try:
            return function(**arguments)
        finally:
            _ARGUMENTS.reset(token)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return cast(Function, call)


def call_arguments() -> dict[str, Any]:
    """The arguments of the innermost running function that `accepts_settings`, for run.json.

    They include the file's values and the defaults. Those that are None are left out.
    """
    return {name: value for name, value in _ARGUMENTS.get().items() if value is not None}


def _merged(stored: Mapping[str, Any], passed: Mapping[str, Any]) -> dict[str, Any]:
    arguments = dict(stored)
    for name, value in passed.items():
        if isinstance(value, Mapping) and isinstance(arguments.get(name), Mapping):
            arguments[name] = {**arguments[name], **value}
        elif value is not None or name not in arguments:
            arguments[name] = value
    return arguments


def _signature(function: Callable[..., object]) -> inspect.Signature:
    """A function's signature as `help` should show it.

    `REQUIRED` is no default, and the keywords of a `**reading: Unpack[Reading]` are spelled out.
    """
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(default=parameter.empty) if parameter.default is REQUIRED else parameter
        for parameter in signature.parameters.values()
    ]
    if parameters and get_origin(parameters[-1].annotation) is Unpack:
        (keywords,) = get_args(parameters.pop().annotation)
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in keywords.__annotations__.items()
        ]
    return signature.replace(parameters=parameters)


def _document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    # tomllib takes quadratic time and memory on one long dotted key.
    longest_key = max(line.partition(b"=")[0].count(b".") for line in data.split(b"\n"))
    if len(data) > _MOST_BYTES or longest_key > _MOST_DOTS:
        raise InputError(f"{path} is too large for a settings file. Check the path.")
    try:
        return tomllib.loads(decoded(data, str(path))[0])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text goes in quotes, as in model = "salience".'
        ) from error


def _beside(folder: Path, key: str, value: Any, is_path: bool) -> Any:
    """A value with any path in it made relative to `folder`. Built-in names are left alone."""
    if isinstance(value, list):
        return [_beside(folder, key, item, is_path) for item in value]
    if key == "variant" and isinstance(value, dict):
        return {label: _beside(folder, "a variant", own, False) for label, own in value.items()}
    if key == "a variant" and isinstance(value, dict) and "model" in value:
        return value | {"model": _beside(folder, "model", value["model"], False)}
    if not isinstance(value, str):
        return value
    path = folder / Path(value).expanduser()
    is_file = ".py:" in value if key == "model" else is_path and (path.suffix or path.exists())
    return str(path) if key in _PATHS or is_file else value


def _checked(value: Any, annotation: Any, place: str) -> Any:
    """A value as the type that its parameter declares. One item may stand for a list of them."""
    if annotation in (Any, inspect.Parameter.empty) or isinstance(annotation, str):
        return value
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    adapter = TypeAdapter(list[annotation], config=config)
    try:
        return adapter.validate_python([value])[0]
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))
    try:
        return adapter.validate_python([[value]])[0]
    except ValidationError:
        inner = [key for key in fault["loc"] if isinstance(value, dict) and key in value]
        where = ".".join([place, *map(str, inner)])
        raise InputError(f"{where} is {fault['input']!r:.80}. {fault['msg']}.") from None
