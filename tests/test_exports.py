"""The public names, and the reference that lists them."""

import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import conation

ROOT = Path(__file__).parents[1]


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, conation; conation.__version__\n"
        "print({'jax', 'pandas', 'numpy', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "set()\n"


def test_the_stub_s_names_load_and_no_others_do():
    assert all(getattr(conation, name) is not None for name in conation.__all__)
    assert {"fit", "Fit", "Prior", "control"} <= set(dir(conation))
    assert conation.__version__ == version("conation")
    with pytest.raises(AttributeError, match="fitt"):
        _ = conation.fitt


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))["reference"]()
    stored = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert stored == written, "Run `python scripts/api_reference.py`."
