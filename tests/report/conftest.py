import pytest

import conation


@pytest.fixture(scope="session")
def satiety():
    """A fit of two models to 5 subjects, one of whom has an id too long for any screen."""
    table = conation.simulate("satiety", "salience", 5)
    table["subject"] = table["subject"].cat.rename_categories({"s1": "W" * 120})
    assert "W" * 120 in set(table["subject"])
    return conation.fit(table, ["salience", "cached"], method="laplace")
