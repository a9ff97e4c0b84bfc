"""Response rules, the go/no-go family and the catalogue of models."""

import sys
from types import ModuleType
from typing import Any


class _Callable(ModuleType):
    """Once imported, this package takes the name of the function `conation.models`, so it has to
    answer calls in that function's place."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from conation.models.listing import models

        return models(*args, **kwargs)


sys.modules[__name__].__class__ = _Callable
