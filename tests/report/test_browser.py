import html
import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest

from conation.report.fit import fit_page
from conation.report.page import render

pytestmark = pytest.mark.slow

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
WIDTHS = 1280, 360
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

# The page allows no script, and a headless window has a least width. So a frame of each width
# holds the page, and this one measures it from outside, with every folded table opened.
HARNESS = """<!doctype html><pre></pre>FRAMES<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page, contentWindow: view}) => {
    page.querySelectorAll("details").forEach(each => each.open = true);
    const addresses = [...page.querySelectorAll("[src], [href]")].map(
      each => each.getAttribute("src") ?? each.getAttribute("href"));
    return {
      width: view.innerWidth,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      figures: [...page.images].filter(each => each.naturalWidth > 0).length,
      tiles: [...page.querySelectorAll(".tiles svg")].filter(each => each.getBBox().width).length,
      requests: view.performance.getEntriesByType("resource").map(each => each.name),
      addresses: addresses.filter(each => !/^(data:|#)/.test(each)),
    };
  }));
</script>"""


def multiplied(tables, times):
    """The tables of a fit, with each subject there so many times."""
    return {
        name: pd.concat(
            table.assign(subject=table["subject"].astype(str) + f"-{copy}") for copy in range(times)
        )
        if "subject" in table
        else table
        for name, table in tables.items()
    }


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
@pytest.mark.parametrize("subjects", [5, 500])
def test_the_page_fits_a_desktop_and_a_phone_and_asks_for_nothing(satiety, tmp_path, subjects):
    page = render(fit_page(multiplied(satiety.tables, subjects // 5), satiety.run))["report.html"]
    assert len(page) < 1_500_000
    (tmp_path / "report.html").write_bytes(page)
    frames = "".join(f'<iframe src="report.html" width="{width}"></iframe>' for width in WIDTHS)
    (tmp_path / "harness.html").write_text(HARNESS.replace("FRAMES", frames))
    own = [f"--user-data-dir={tmp_path / 'profile'}", "--allow-file-access-from-files"]
    done = subprocess.run(
        [CHROMIUM, *FLAGS, *own, "--dump-dom", (tmp_path / "harness.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    measured = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout)[1]))
    expected = {"overflow": 0, "figures": 4, "tiles": subjects, "requests": [], "addresses": []}
    assert measured == [{"width": width, **expected} for width in WIDTHS]
