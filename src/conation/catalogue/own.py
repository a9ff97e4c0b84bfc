"""Users' own models, read from a file."""

import runpy
from functools import lru_cache
from pathlib import Path

from conation.core.errors import InputError, unknown
from conation.core.model import Model
from conation.core.users_code import users_code


def model_from_file(path: Path, variable: str) -> Model:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give your model as path/to/file.py:NAME.")
    models = _models_in(path, path.read_bytes())
    if not models:
        raise InputError(
            f"{path} defines no model. Add a line such as "
            f'{variable} = Model("{variable}", MyLearner(), Softmax()).'
        )
    if variable not in models:
        raise unknown("model", variable, models, str(path))
    return models[variable]


@lru_cache(maxsize=16)
def _models_in(path: Path, contents: bytes) -> dict[str, Model]:
    """Kept while `contents` stay the same, since new classes would be compiled anew."""
    with users_code([str(path)], str(path)):
        defined = runpy.run_path(str(path))
    return {key: value for key, value in defined.items() if isinstance(value, Model)}
