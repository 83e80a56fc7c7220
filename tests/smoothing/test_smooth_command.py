import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from xsmooth.cli import main


@pytest.fixture
def smooth(monkeypatch, capsys, tmp_path):
    """Runs the command on a frame, and returns what it printed or its error."""
    monkeypatch.chdir(tmp_path)

    def run(frame, *arguments):
        frame.to_csv("table.csv", index=False)
        monkeypatch.setattr(sys, "argv", ["xsmooth", "smooth", "table.csv", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or capsys.readouterr().out

    return run


@pytest.fixture
def frame(rng):
    dose = rng.uniform(size=120)
    return pd.DataFrame(
        {
            "Dose": dose,
            "effect": np.sin(5 * dose) + 0.2 * rng.normal(size=120),
            "day": pd.date_range("2024-03-01", periods=120),
            "site": ["=1+1"] * 80 + ["_$x^{"] * 36 + ["few"] * 3 + ["one"],
        }
    )


def test_the_curve_is_the_librarys(smooth, frame):
    frame.loc[5, "effect"] = np.nan
    printed = smooth(frame, "--x=dose", "--y=effect", "--out=c.csv", "--plot=c.png", "--band")
    assert "Left out 1 of 120 rows" in printed
    assert "Adaptive fit" in printed
    fit, curve = xs.smooth(frame.Dose, frame.effect, nan_policy="omit"), pd.read_csv("c.csv")
    assert f"Bandwidth {fit.local_bandwidth.min():.4g} to" in printed
    expected = [fit.at, fit.values, *fit.interval(simultaneous=True)]
    np.testing.assert_allclose(curve[["x", "fit", "lower", "upper"]].T, expected, atol=1e-5)
    assert set(curve.status) == {"ok"}
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("option", "k"), [("--estimator=spline", 10), ("--k=5", 5)])
def test_a_spline_takes_its_knots_and_an_exposure(smooth, frame, rng, option, k):
    frame["years"] = rng.uniform(1, 9, 120)
    frame["cases"] = rng.poisson(frame.years * np.exp(frame.effect))
    columns = "--x=Dose", "--y=cases", "--exposure=years"
    assert f"k = {k}," in smooth(frame, *columns, option, "--band", "--out=c.csv")
    method = xs.Spline(k, family="poisson")
    fit = xs.smooth("Dose", "cases", data=frame, exposure="years", estimator=method)
    expected = [fit.values, *fit.interval(simultaneous=True)]
    np.testing.assert_allclose(pd.read_csv("c.csv")[["fit", "lower", "upper"]].T, expected, 1e-5)
    assert "takes no degree" in smooth(frame, *columns, option, "--degree=2")
    assert "--k is for" in smooth(frame, *columns, "--k=5", "--estimator=gasser-muller")


def test_groups_of_any_size_and_name(smooth, frame):
    printed = smooth(
        frame, "--x=day", "--y=effect", "--by=site", "--no-pool", "--out=c.csv", "--plot=c.svg"
    )
    curves = pd.read_csv("c.csv", parse_dates=["x"], date_format="ISO8601")
    assert dict(curves.groupby("group").fit.count()) == {
        "'=1+1": 401,
        "_$x^{": 401,
        "few": 401,
        "one": 0,
    }
    assert "one: Too few distinct points" in printed
    alone = xs.smooth(frame.day[:80], frame.effect[:80])
    np.testing.assert_allclose(curves.fit[:401], alone.values)
    np.testing.assert_array_equal(curves.x[:401], alone.at)
    assert "_$x^{" in Path("c.svg").read_text()


def test_yes_and_no_are_a_proportion_and_numbered_groups_keep_their_order(smooth, frame):
    frame["cured"], frame["ward"] = frame.effect > 0, np.arange(120) % 3 * 4 + 2
    smooth(frame, "--x=dose", "--y=cured", "--by=ward", "--bandwidth=0.2", "--out=c.csv")
    curves, first = pd.read_csv("c.csv"), frame[frame.ward == 2]
    assert list(curves.group.unique()) == [2, 6, 10]
    np.testing.assert_allclose(
        curves.fit[:401], xs.smooth(first.Dose, first.cured, bandwidth=0.2).values
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--x=dose", "--out=./table.csv"], "would overwrite the input"),
        (["--x=dos"], "Did you mean 'Dose'"),
        (["--x=site"], "--x needs numbers, dates or times"),
        (["--x=effect"], "different column"),
        (["--x=day", "--bandwidth=3"], "must be a duration"),
        (["--x=dose", "--bandwidth=-1"], "must be positive"),
        (["--x=dose", "--by=day"], "No group of 'day'"),
        (["--x=dose", "--level=95"], "--level must be a number above 0 and below 1"),
        (["--x=dose", "--rows=table.csv"], "would overwrite the input"),
        (["--x=dose", "--rows=a.csv", "--out=./a.csv"], "name the same file"),
        (["--x=dose", "--span=0.5", "--bandwidth=cv"], "span and bandwidth cannot be combined"),
        (["--x=dose", "--band", "--prediction"], "--band and --prediction cannot be combined"),
        (["--x=dose", "--grid=0,1"], "--grid must be N or FROM,TO,N"),
        (["--x=dose", "--grid=1000000"], "from 2 to 100,000"),
        (["--x=day", "--at=3"], "--at needs dates such as"),
        (["--x=dose", "--backend=abacus"], "Unknown backend"),
    ],
)
def test_errors_name_the_cause(smooth, frame, arguments, message):
    assert message in smooth(frame, "--y=effect", *arguments)
    assert len(pd.read_csv("table.csv")) == 120


@pytest.mark.parametrize("name", ["lidar.csv", "canadian-earnings.csv"])
def test_real_data_get_a_whole_curve(smooth, shared_data, name):
    data = pd.read_csv(shared_data(name))
    smooth(data, "--x", data.columns[0], "--y", data.columns[1], "--out=c.csv")
    curve = pd.read_csv("c.csv")
    assert set(curve.status) == {"ok"}
    assert curve.fit.between(*data.iloc[:, 1].agg(["min", "max"])).all()
    assert (curve.lower < curve.upper).all()


@pytest.mark.parametrize("option", ["--bandwidth=auto", "--degree=1", "--kernel=gaussian"])
def test_naming_an_option_gives_one_bandwidth(smooth, frame, option):
    printed = smooth(frame, "--x=dose", "--y=effect", option)
    assert "Ruppert-Sheather-Wand" in printed
    assert f"bandwidth {xs.select_bandwidth(frame.Dose, frame.effect).value:.4g}" in printed


def test_family_and_correlation_reach_the_fit(smooth, frame, rng):
    frame["count"] = rng.poisson(2, 120)
    options = "--x=day", "--y=count", "--family=poisson", "--correlation=0.5", "--out=c.csv"
    assert "Errors are correlated (0.5)" in smooth(frame, *options)
    fit = xs.smooth(frame.day, frame["count"], family="poisson", correlation=0.5)
    np.testing.assert_allclose(pd.read_csv("c.csv")[["lower", "upper"]].T, fit.interval())


def test_an_outlier_is_named_by_its_row_in_the_file(smooth, frame):
    frame.loc[60, "effect"] = 50
    assert "Row 62 is far from the rest" in smooth(frame, "--x=dose", "--y=effect")


def test_the_table_resolves_a_long_cycle(smooth, rng):
    hours = np.arange(3000)
    frame = pd.DataFrame({"t": hours, "y": np.sin(hours * np.pi / 12) + rng.normal(0, 0.2, 3000)})
    assert "a cycle of about 24 in x" in smooth(frame, "--x=t", "--y=y", "--out=c.csv")
    curve = pd.read_csv("c.csv")
    assert np.std(np.interp(hours, curve.x, curve.fit) - np.sin(hours * np.pi / 12)) < 0.15


def test_a_picture_promises_only_the_shading_that_it_has(smooth, frame):
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none"}):
        smooth(frame, "--x=dose", "--y=effect", "--plot=a.svg")
        smooth(frame[:10], "--x=day", "--y=effect", "--bandwidth=1h", "--plot=b.svg")
    assert ["Shaded" in Path(name).read_text() for name in ("a.svg", "b.svg")] == [True, False]


def test_a_small_group_does_not_stop_a_second_derivative(smooth, frame):
    printed = smooth(frame, "--x=dose", "--y=effect", "--by=site", "--derivative=2")
    assert "few: Too few points to choose a bandwidth" in printed


def test_each_row_is_written_with_its_fit(smooth, frame):
    frame.loc[5, "effect"], frame.loc[9, "effect"], frame["fit"] = np.nan, -40, "007"
    smooth(frame, "--x=dose", "--y=effect", "--span=0.4", "--robust", "--rows=r.csv")
    rows, text = pd.read_csv("r.csv"), pd.read_csv("r.csv", dtype=str)
    fit = xs.smooth(frame.Dose, frame.effect, span=0.4, robust=True, nan_policy="omit")
    expected = [frame.effect, fit.fitted, fit.residuals, fit.robust_weights]
    np.testing.assert_allclose(
        rows[["effect", "fit_", "residual", "robust_weight"]].T, expected, atol=1e-9
    )
    assert (text.site[0], text.fit[0]) == ("'=1+1", "007")


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["--x=dose", "--grid=0,1,11"], {"at": np.arange(11) / 10}),
        (["--x=dose", "--log-x", "--grid=0.01,1,3"], {"log_x": True, "at": [0.01, 0.1, 1]}),
        (["--x=dose", "--at=0.5,0.2", "--iterations=1"], {"robust": 1, "at": [0.5, 0.2]}),
        (["--x=dose", "--at=0.5", "--groups=site"], {"groups": "site", "at": [0.5]}),
        (["--x=day", "--period=1M", "--at=2024-04-01"], {"period": "1M", "at": ["2024-04-01"]}),
        (["--x=day", "--grid=2"], {"at": ["2024-03-01", "2024-06-28"]}),
    ],
)
def test_options_and_grids_reach_the_fit(smooth, frame, arguments, options):
    smooth(frame, "--y=effect", "--prediction", "--out=c.csv", *arguments)
    fit = xs.smooth("day" if "--x=day" in arguments else "Dose", "effect", data=frame, **options)
    expected = [fit.values, *fit.interval(kind="prediction")]
    np.testing.assert_allclose(
        pd.read_csv("c.csv")[["fit", "lower", "upper"]].T, expected, atol=1e-6
    )


def test_rows_from_a_file_with_decimal_commas(smooth, frame):
    frame = frame[["Dose", "effect"]].round(5)
    frame.loc[5, "effect"] = np.nan
    smooth(frame, "--x=dose", "--y=effect", "--rows=plain.csv")
    commas = frame.map(lambda each: str(each).replace(".", ","), na_action="ignore")
    smooth(commas, "--x=dose", "--y=effect", "--rows=commas.csv")
    assert pd.read_csv("commas.csv").equals(pd.read_csv("plain.csv"))


def test_counts_with_their_exposure(smooth, frame, rng):
    frame["years"] = rng.uniform(50, 500, 120)
    frame["cases"] = rng.poisson(frame.years * np.exp(frame.Dose - 3))
    smooth(frame, "--x=dose", "--y=cases", "--exposure=years", "--out=c.csv", "--rows=r.csv")
    fit = xs.smooth("Dose", "cases", exposure="years", data=frame)
    np.testing.assert_allclose(pd.read_csv("c.csv").fit, fit.values)
    np.testing.assert_allclose(pd.read_csv("r.csv").residual, fit.residuals)
    assert "--exposure needs numbers" in smooth(frame, "--x=dose", "--y=cases", "--exposure=day")
