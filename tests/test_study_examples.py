"""The standard simulation sections in examples/, run small."""

import runpy
from dataclasses import replace
from pathlib import Path

import matplotlib
import pytest

import xsmooth as xs
from study_helpers import command
from xsmooth.own_code.r.session import rscript

EXAMPLES = Path(__file__).parents[1] / "examples"
SHOWN = {
    "bandwidth_oracle": ("relative to oracle", "bandwidths.pdf"),
    "intervals": ("Mean band", "coverage.png"),
    "derivatives": ("LocalPolynomial(degree=3)", "slopes.svg"),
    "donoho_johnstone": (r"doppler & ", None),
    "correlated_and_binary": ("| bernoulli |", None),
    "own_estimator": ("Mean seconds", "cost.png"),
    "power": ("Mean power", "power.png"),
    "chosen_points": (r"\toprule", None),
    "quantile_curve": ("quantile", "quantiles.png"),
    "own_oracle": ("in each replication", None),
    "mgcv": ("Mean edf", None),
    "real_data": ("over folds", None),
    "sweep": ("Neighbors(k=50)", "sweep.png"),
}


@pytest.mark.parametrize("name", SHOWN)
def test_an_example_gives_its_table_or_figure(name, tmp_path, monkeypatch, capsys):
    if name == "mgcv" and rscript() is None:
        pytest.skip("R is not installed")
    simulate, results, (words, figure) = xs.simulate, [], SHOWN[name]

    def small(study, **options):
        results.append(simulate(replace(study, replications=3, folds=3), **options))
        return results[0]

    matplotlib.use("agg")
    monkeypatch.setattr(xs, "simulate", small)
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / f"{name}.py")
    assert words in capsys.readouterr().out
    assert figure is None or (tmp_path / figure).stat().st_size > 5000
    assert results[0].failures.empty
    assert len((EXAMPLES / f"{name}.py").read_text("utf-8").splitlines()) < 25


def test_the_curse_of_dimensionality_is_one_file(tmp_path):
    done = command("simulate", EXAMPLES / "dimension.toml", "--out", tmp_path, "--replications", 8)
    assert "fresh test points" in done.stdout, done.stderr
    ratios = xs.open_result(tmp_path).table(relative_to="linear")["k-NN"]["wavy"]
    assert ratios.is_monotonic_increasing
    assert ratios[1] < 0.1 < 1 < ratios[10]
    assert "mise against p" in (tmp_path / "report.html").read_text("utf-8")
