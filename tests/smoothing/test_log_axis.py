"""What `log_x` advises where x is not above 0."""

import re
import sys

import numpy as np
import pytest

import xsmooth as xs
from xsmooth.cli import main

DOSES = np.r_[0, np.geomspace(1e-9, 1e-4, 11)].repeat(4)


def refusal(x, **options):
    with pytest.raises(xs.InputError) as error:
        xs.smooth(x, np.arange(len(x)), log_x=True, **options)
    return str(error.value)


@pytest.mark.parametrize("unit", [1, 1e9, 1e15])
def test_the_advised_shift_recovers_a_dose_response_in_any_unit(rng, unit):
    shift = float(re.search(r"add (\S+),", refusal(unit * DOSES))[1])
    assert shift == pytest.approx(1e-9 * unit)
    truth, x = DOSES / (DOSES + 1e-7), unit * DOSES + shift
    fit = xs.smooth(x, truth + rng.normal(0, 0.02, len(x)), log_x=True)
    assert np.abs(fit.predict(x) - truth).max() < 0.05


def test_a_shift_is_advised_only_where_it_would_help():
    assert "asinh(x / 1e-09)" in refusal(np.r_[DOSES, -DOSES])
    assert refusal(-DOSES).endswith("Smooth against x itself.")
    assert refusal(DOSES + 1e-9, at=[0, 1e-6]).endswith("Leave those out.")


def test_the_command_gives_the_same_remedy(monkeypatch, tmp_path):
    table = tmp_path / "doses.csv"
    table.write_text("dose,y\n" + "\n".join(f"{dose},{i}" for i, dose in enumerate(DOSES)))
    monkeypatch.setattr(
        sys, "argv", ["xsmooth", "smooth", str(table), "--x=dose", "--y=y", "--log-x"]
    )
    with pytest.raises(SystemExit, match="add 1e-09"):
        main()
