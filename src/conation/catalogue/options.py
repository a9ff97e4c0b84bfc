"""Setting the structure of models from `--option NAME=VALUE`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field, fields, replace
from typing import Any, TypeVar

from conation.core.errors import InputError, unknown
from conation.core.model import Model, Part

Holder = TypeVar("Holder", Model, Part)


def _name(field: Field[Any]) -> str:
    return field.metadata["name"] or field.name


def options_of(holder: Model | Part) -> Iterator[tuple[str, Any, str]]:
    """The name, value and meaning of each option."""
    for part in holder.parts if isinstance(holder, Model) else ():
        yield from options_of(part)
    for field in () if isinstance(holder, Model) else fields(holder):
        value = getattr(holder, field.name)
        if "option" in field.metadata:
            yield _name(field), value, field.metadata["option"]
        elif isinstance(value, Part):
            yield from options_of(value)


def check_options(
    given: Mapping[str, Any], models: Sequence[Model], place: str = "--option"
) -> None:
    """Refuse an option that none of the models has."""
    known = dict.fromkeys(name for model in models for name, _, _ in options_of(model))
    for name in given:
        if name not in known:
            raise unknown("option", name, known, place)


def with_options(holder: Holder, given: Mapping[str, Any]) -> Holder:
    """The model with those of the options that it has."""
    if isinstance(holder, Model):
        return holder.with_parts(lambda part: with_options(part, given))
    changes = {}
    for field in fields(holder):
        value = getattr(holder, field.name)
        if "option" in field.metadata and _name(field) in given:
            changes[field.name] = _parsed(field, given[_name(field)])
        elif isinstance(value, Part):
            changes[field.name] = with_options(value, given)
    return replace(holder, **changes)


def _parsed(field: Field[Any], value: Any) -> Any:
    from pydantic import TypeAdapter, ValidationError

    kind: Any = field.type
    if "tuple[str" in str(kind) and value is not None:
        names = value if isinstance(value, list | tuple) else str(value).split(",")
        value = [] if str(value).casefold() == "none" else [str(name).strip() for name in names]
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(f"--option {_name(field)} is {value!r}. {problem}.") from None
