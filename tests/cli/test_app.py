import errno
import io
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer

from conation.cli import flags, main
from conation.cli.app import COMMANDS, app
from conation.core.errors import InputError


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a command with the shared flags, whose keyword arguments go to `action`."""

    def run(action, *arguments):
        def trial(
            context: typer.Context,
            table: flags.Table = None,
            model: flags.Model = None,
            set: flags.Set = None,
            option: flags.Option = None,
            column: flags.Column = None,
            seed: flags.Seed = None,
            out: flags.Out = None,
            report: flags.Report = None,
            settings: flags.Settings = None,
        ):
            action(flags.arguments(context))

        monkeypatch.setattr(app, "registered_commands", [])
        app.command()(trial)
        with pytest.raises(SystemExit) as stop:
            main(["trial", *arguments])
        return stop.value.code, capsys.readouterr().err

    return run


def test_help_lists_the_commands_and_imports_nothing_heavy():
    code = (
        "import sys\nfrom conation.cli import main\n"
        "try: main(['--help'])\n"
        "finally: print({'jax', 'pandas', 'numpy', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("set()\n")
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"conation {version('conation')}\n"


def test_only_given_flags_become_arguments(run):
    seen = {}
    line = "t.csv --model a --model b --set kappa[sated:x]=0.5 --option depth=3 --option re=true"
    code, _ = run(seen.update, *line.split(), "--column", "cue=1", "--seed", "0", "--no-report")
    assert code == 0
    assert seen == {
        "table": "t.csv",
        "model": ["a", "b"],
        "set": {"kappa[sated:x]": 0.5},
        "option": {"depth": 3, "re": True},
        "column": {"cue": "1"},
        "seed": 0,
        "report": False,
        "out": "conation-trial",
    }


def test_the_default_folder_yields_to_a_settings_file(run, tmp_path):
    (tmp_path / "s.toml").write_text('out = "mine"')
    seen = {}
    run(seen.update, "--settings", str(tmp_path / "s.toml"))
    assert list(seen) == ["settings"]


@pytest.mark.parametrize("items", [["--set", "chi"], ["--set", "chi=1", "--set", "chi=2"]])
def test_malformed_pairs_are_bad_input(run, items):
    code, message = run(print, *items)
    assert code == 2
    assert "--set" in message


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (InputError("[bold]x[/y]"), 2, "Error: [bold]x[/y]\n"),
        (OSError(errno.ENOSPC, "No space left", "out"), 1, "Error: No space left (out).\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_failures_have_no_traceback(run, error, code, message):
    def fail(_):
        raise error

    assert run(fail) == (code, message)


@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_any_label_can_be_printed_in_any_locale(run, monkeypatch, name):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, name, stream)
    assert run(lambda _: print("κ 水", end="", file=stream))[0] == 0
    assert stream.buffer.getvalue() == rb"kappa \u6c34"
