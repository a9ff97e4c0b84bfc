"""The distributions of a measured response, one a file.

`NAME.py` defines `FAMILY`, which users then choose as `--option response=NAME`. Adding a file here
adds a family; nothing lists them.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from conation.core.errors import unknown

if TYPE_CHECKING:
    from conation.core.family import Family


def family_names() -> list[str]:
    """The names of the families, found without importing any."""
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def find_family(name: str, place: str = "") -> "Family":
    """The family with this name."""
    if name not in family_names():
        raise unknown("response", name, family_names(), place)
    return import_module(f"{__name__}.{name}").FAMILY
