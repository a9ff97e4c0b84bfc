import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def external():
    """The folder of public data (`data/`) and reference values (`reference/`), if there is one."""
    folder = os.environ.get("CONATION_EXTERNAL")
    if not folder:
        pytest.skip("CONATION_EXTERNAL does not name a folder of public data")
    return Path(folder)
