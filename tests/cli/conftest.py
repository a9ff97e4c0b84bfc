import pytest

from conation.cli import main


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run `conation` in an empty folder, and give its exit code, its output and its notes."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
