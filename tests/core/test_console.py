import io
from contextlib import redirect_stdout

import pytest
from studies.power_analysis_cases import DESIGN

import conation
from conation.core.console import printable


def printed(encoding, show):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with redirect_stdout(stream):
        show()
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "κ “é” ≤ −Σλ 水"),
        ("cp1252", r"kappa “é” <= -Sigmalambda \u6c34"),
        ("ascii", r'kappa "\xe9" <= -Sigmalambda \u6c34'),
    ],
)
def test_only_what_the_console_lacks_is_spelled_out(encoding, expected):
    assert printed(encoding, lambda: print(printable("κ “é” ≤ −Σλ 水"), end="")) == expected


def test_a_fit_prints_in_cp1252():
    fit = conation.fit(conation.simulate(DESIGN, "salience", 6), "salience", method="laplace")
    text = printed("cp1252", lambda: print(fit, fit.answer, fit.doubts))
    assert text.count("kappa for “food”") == 2


def test_a_plan_prints_in_cp1252():
    plan = conation.recover(DESIGN, "salience", 6, 2)
    plan.run["doubts"].append("κ is hard to measure.")
    assert "kappa is hard" in printed("cp1252", lambda: print(plan))
