"""Measure wanting (κ) and perceived control (χ) from behaviour and neural recordings."""

import lazy_loader

# __init__.pyi lists the public names, and editors and mypy read it. Each name is loaded on first
# use, so that importing the package, and `conation --help`, stay quick.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    return _load(name)
