import pytest

from conation import read_trials


@pytest.fixture
def read(tmp_path):
    """Read a table whose rows are separated by spaces."""

    def read(text, **keywords):
        for name in ("outcomes", "covariates"):
            if name in keywords:
                (tmp_path / f"{name}.csv").write_text(keywords[name].replace(" ", "\n"))
                keywords[name] = tmp_path / f"{name}.csv"
        (tmp_path / "t.csv").write_text(text.replace(" ", "\n"))
        return read_trials(tmp_path / "t.csv", **keywords)

    return read
