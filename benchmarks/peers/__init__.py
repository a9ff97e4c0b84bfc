"""Other tools' fits of `gonogo`. Each script runs in a virtual environment of its own."""

import subprocess
import sys
import venv
from pathlib import Path

from platformdirs import user_cache_path

HERE = Path(__file__).parent
PRIORS = HERE / "hbayesdm-priors.toml"


def command(name):
    """The start of the command line of "numpyro", "pymc" or "cpm", installed on first use."""
    home, requirements = user_cache_path("conation-peers") / name, HERE / f"requirements-{name}.txt"
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"Installing {name} in {home}", file=sys.stderr)
        venv.create(home, symlinks=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    # On matrices this small, BLAS's threads only spin, and the peer would be charged for it.
    return ["env", "OPENBLAS_NUM_THREADS=1", python, HERE / f"fit_{name}.py"]
