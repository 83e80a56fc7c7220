import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_blood_pressure_study(capsys):
    runpy.run_path(str(EXAMPLES / "blood_pressure.py"), run_name="__main__")
    printed = capsys.readouterr().out
    for figure in [
        "intercept 98.7147, slope 0.9709",
        "training MSE, linear: 279.7815",
        "246.3 to 297.0; none gives 340.4787",
        "273.0 to 304.1; none gives 284.6417",
        "leave-one-out, 6-NN: 363.1108",
    ]:
        assert figure in printed


@pytest.fixture(scope="module")
def cases():
    return runpy.run_path(str(EXAMPLES / "failure_cases.py"), run_name="__main__")


def test_a_line_cannot_classify(cases, rng):
    line, near = cases["categorical_response"](rng).values()
    assert line < 0.6 < 0.95 < near


def test_cross_validation_does_not_vouch_for_extrapolation(cases, rng):
    within, beyond, _ = cases["extrapolating_a_curve"](rng).values()
    assert beyond > 20 * within


def test_one_outlier_bends_the_line(cases, rng):
    clean, spoilt, residual = cases["an_outlier"](rng).values()
    assert spoilt < clean / 2
    assert residual < -5


def test_idle_dimensions_spoil_neighbours(cases, rng):
    line_1, near_1, _, near_5, line_20, near_20 = cases["curse_of_dimensionality"](rng).values()
    assert near_1 < near_5 < near_20
    assert near_1 < line_1 / 5
    assert near_20 > line_20
