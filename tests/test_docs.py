"""Every `python` and `sh` block of the manual runs: page by page, in order, in an empty folder."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from itertools import groupby
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
RUNNERS = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, textwrap.dedent(code)) for language, code in found if language in RUNNERS]


def name(page):
    return page.relative_to(ROOT).as_posix()


def scripts(page):
    """Neighbouring blocks in one language share a process, so later ones can use earlier names."""
    for language, run in groupby(blocks(page), key=lambda block: block[0]):
        yield language, "\n".join(code for _, code in run)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
@pytest.mark.slow
def test_the_examples_run(page, tmp_path):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    for language, code in scripts(page):
        if language == "sh" and not shutil.which("sh"):
            pytest.skip("There is no POSIX shell")
        done = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
