"""Write docs/api.md from the docstrings of the public names: `python scripts/api_reference.py`.

The names are those in `conation.__all__`, and in the `__all__` of each module that it lists.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import griffe

import conation

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "api.md"
HEADER = """# API reference

Every public name of the Python package. `python scripts/api_reference.py` writes this page from the
docstrings, so make any change there."""
WIDEST = 100
COLUMNS = {"parameters": "Argument", "attributes": "Attribute"}

Exports = dict[str, griffe.Object]


def reference() -> str:
    package = griffe.load("conation", search_paths=[ROOT / "src"], docstring_parser="google")
    inner = [getattr(conation, name) for name in conation.__all__]
    modules = [conation, *(each for each in inner if isinstance(each, ModuleType))]
    exports = {module: exports_of(module, package) for module in modules}
    public = {item.path: name for own in exports.values() for name, item in own.items()}
    blocks = [HEADER]
    for module, own in exports.items():
        blocks.append(f"## {module.__name__}")
        blocks.append(module.__doc__.strip())
        blocks.append(", ".join(link(name, item) for name, item in own.items()))
        for name, item in own.items():
            blocks += entry(name, item, public)
    return "\n\n".join(blocks) + "\n"


def exports_of(module: ModuleType, package: griffe.Module) -> Exports:
    """By full name: functions, then classes, then constants."""
    found = {}
    for name in sorted(module.__all__):
        path = f"{module.__name__}.{name}"
        item = package.modules_collection[path]
        if not item.is_module:
            found[path] = item.final_target if item.is_alias else item
    return dict(sorted(found.items(), key=lambda pair: (pair[1].is_attribute, pair[1].is_class)))


def heading(name: str, item: griffe.Object) -> str:
    """Without the word, `fit` and `Fit` would share an anchor."""
    return f"class {name}" if item.is_class else name


def link(name: str, item: griffe.Object) -> str:
    anchor = heading(name, item).lower().replace(".", "").replace(" ", "-")
    return f"[`{name.rpartition('.')[2]}`](#{anchor})"


def entry(name: str, item: griffe.Object, public: dict[str, str]) -> Iterator[str]:
    if not item.docstring:
        print(f"{name} has no docstring.")
    elif item.is_function and item.parameters and "Args:" not in item.docstring.value:
        print(f"{name} does not describe its arguments.")
    yield f"### {heading(name, item)}"
    if item.is_class:
        yield from class_entry(item, public)
    else:
        yield from signature(item.name, item) if item.is_function else ()
        yield from described(item)
    source = item.filepath.relative_to(ROOT).as_posix()
    yield f"Source: [{source.removeprefix('src/')}](../{source})"


def class_entry(item: griffe.Class, public: dict[str, str]) -> Iterator[str]:
    """What comes from a public base is left to that base's entry."""
    bases = [base for base in item.mro() if base.path in public]
    covered = {each.path for base in bases for each in [base, *base.mro()]}
    owners = [each for each in [item, *item.mro()] if each.path not in covered]
    # Results are returned, and never constructed by users.
    is_result = any(public[base.path] == "conation.Result" for base in bases)
    if arguments(item, typed=False) and not is_result:
        yield from signature(item.name, item)
    yield from described(item)
    for owner in owners[1:]:
        yield from described(owner, only="attributes")
    if bases:
        names = " and ".join(link(public[base.path], base) for base in bases)
        yield f"It has the members of {names}."
    for owner in owners:
        for member in owner.members.values():
            if member.is_alias or member.name.startswith("_") or not member.docstring:
                continue
            call = f"({', '.join(arguments(member, typed=False))})" if member.is_function else ""
            first, *rest = described(member)
            yield f"**`.{member.name}{call}`**: {first}"
            yield from rest


def signature(name: str, item: griffe.Function | griffe.Class) -> Iterator[str]:
    listed = arguments(item, typed=True)
    returns = f" -> {item.returns}" if item.is_function and item.returns else ""
    text = f"{name}({', '.join(listed)}){returns}"
    if len(text) > WIDEST:
        text = "\n".join([f"{name}(", *(f"    {each}," for each in listed), f"){returns}"])
    yield f"```text\n{text}\n```"


def arguments(item: griffe.Function | griffe.Class, typed: bool) -> list[str]:
    listed = []
    for parameter in parameters_of(item):
        if parameter.name in ("self", "cls"):
            continue
        kind = parameter.kind.name
        if kind == "keyword_only" and not any(each.startswith("*") for each in listed):
            listed.append("*")
        stars = {"var_positional": "*", "var_keyword": "**"}.get(kind, "")
        text = stars + parameter.name
        if typed and parameter.annotation:
            text += f": {parameter.annotation}"
        if not stars and parameter.default is not None and str(parameter.default) != "REQUIRED":
            text += f" = {parameter.default}" if typed else f"={parameter.default}"
        listed.append(text)
    return listed


def parameters_of(item: griffe.Function | griffe.Class) -> list[griffe.Parameter]:
    """Griffe finds the fields of a dataclass, but not those of a named tuple."""
    if not (item.is_class and "NamedTuple" in map(str, item.bases)):
        return list(item.parameters)
    kind = griffe.ParameterKind.positional_or_keyword
    return [
        griffe.Parameter(field.name, annotation=field.annotation, kind=kind, default=field.value)
        for field in item.attributes.values()
        if "property" not in field.labels
    ]


def described(item: griffe.Object, only: str = "") -> Iterator[str]:
    """A docstring's sections, as Markdown."""
    options = {"warnings": False, "returns_multiple_items": False}
    for section in item.docstring.parse(**options) if item.docstring else ():
        kind = section.kind.value
        if only and kind != only:
            continue
        if kind == "text":
            yield section.value
        elif kind in COLUMNS:
            rows = [f"| `{each.name}` | {cell(each.description)} |" for each in section.value]
            yield "\n".join([f"| {COLUMNS[kind]} | Meaning |", "|---|---|", *rows])
        elif kind in ("returns", "yields"):
            yield from (f"*{kind.title()}:* {line(each.description)}" for each in section.value)
        elif kind in ("raises", "warns"):
            for each in section.value:
                yield f"*{kind.title()}* `{each.annotation}`: {line(each.description)}"
        else:
            raise SystemExit(f"{item.path}: the reference cannot show a section of {kind}.")


def line(text: str) -> str:
    return re.sub(r"\s*\n\s*", " ", text)


def cell(text: str) -> str:
    return line(text).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
