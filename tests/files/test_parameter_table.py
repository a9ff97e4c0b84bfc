import pandas as pd

import conation


def test_headers_in_capitals_name_the_same_parameters():
    trials = conation.simulate("satiety", "salience", 2)
    stated = pd.DataFrame({"subject": ["s2", "s1"], "gain": 1.0, "kappa[sated:eaten]": [0.2, 3]})
    lower, upper = (
        conation.replay(trials, "salience", table)["wanting"]
        for table in (stated, stated.rename(columns=str.upper))
    )
    assert upper.equals(lower)
    assert 2.5 < upper[trials["subject"] == "s1"].max() <= 3
