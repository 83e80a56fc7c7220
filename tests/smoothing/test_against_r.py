"""KernSmooth's own values, frozen by tests/reference/kernsmooth.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs

REFERENCE = Path(__file__).parents[1] / "reference"
DATA = pd.read_csv(REFERENCE / "kernsmooth-data.csv")
DESIGNS = ["even100", "uniform137", "uniform400"]


def cases(design):
    chosen = DATA[DATA.case.str.endswith(design)]
    names = list(chosen.case.unique())
    return names, *(chosen[name].to_numpy().reshape(len(names), -1) for name in "xy")


@pytest.mark.parametrize("design", DESIGNS)
def test_plug_in_matches_dpill(backend, design):
    names, x, y = cases(design)
    expected = pd.read_csv(REFERENCE / "kernsmooth-dpill.csv").set_index("case").h[names]
    choice = xs.select_bandwidth(x, y, rule="rsw")
    np.testing.assert_allclose(choice.value, expected, rtol=1e-9)
    assert not choice.status.any()


@pytest.mark.parametrize("degree", range(4))
def test_binned_fit_matches_locpoly(backend, degree):
    table = pd.read_csv(REFERENCE / "kernsmooth-locpoly.csv")
    for design in DESIGNS:
        names, x, y = cases(design)
        for derivative in range(min(degree, 2) + 1):
            options = {"degree": degree, "derivative": derivative}
            fit = xs.smooth(x, y, bandwidth=0.0613, method="binned", bins=401, **options)
            wanted = table.query(
                "degree == @degree and derivative == @derivative and case in @names"
            )
            found = fit.values[[names.index(name) for name in wanted.case], wanted.node]
            np.testing.assert_allclose(found, wanted.value, rtol=1e-8)
