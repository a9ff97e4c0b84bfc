"""A TOML file of keyword arguments, for any public function."""

import inspect
import tomllib
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, Unpack, get_args, get_origin

from conation.core.errors import InputError, unknown
from conation.files.delimited import decoded
from conation.files.sources import FilePath

Result = TypeVar("Result")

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
            key, value = key.removeprefix("no_"), not value
        if key in settings:
            raise InputError(f"{path}: {key} is given twice. Keep one.")
        if function and key not in valid:
            raise unknown("setting", typed, valid, str(path))
        annotation = parameters[key].annotation if function else Any
        is_path = key in _PATHS or any(word in str(annotation) for word in ("Path", "TableSource"))
        value = _beside(path.parent, key, value, is_path)
        settings[key] = _checked(value, annotation, f"{path}: {typed}")
    return settings


def accepts_settings(function: Callable[..., Result]) -> Callable[..., Result]:
    """Let a function take `settings="file.toml"`.

    An argument that is passed, and is not None, wins over the file. Where both give a table,
    such as `set`, the two are merged.
    """
    signature = _signature(function)

    @wraps(function)
    def call(*args: Any, settings: FilePath | None = None, **kwargs: Any) -> Result:
        arguments = {} if settings is None else read_settings(settings, function)
        for name, value in signature.bind_partial(*args, **kwargs).arguments.items():
            if isinstance(value, Mapping) and isinstance(arguments.get(name), Mapping):
                arguments[name] = {**arguments[name], **value}
            elif value is not None or name not in arguments:
                arguments[name] = value
        for name, parameter in signature.parameters.items():
            if parameter.default is parameter.empty and name not in arguments:
                raise InputError(
                    f"{function.__name__} needs `{name}`. Give it directly or in a settings file."
                )
        return function(**arguments)

    extra = inspect.Parameter("settings", inspect.Parameter.KEYWORD_ONLY, default=None)
    shown = signature.replace(parameters=[*signature.parameters.values(), extra])
    call.__signature__ = shown  # type: ignore[attr-defined]
    return call


def _signature(function: Callable[..., object]) -> inspect.Signature:
    """A function's signature, with the keywords of a `**reading: Unpack[Reading]` spelled out."""
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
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
