import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from xsmooth.cli import main

BLOOD_PRESSURE = files("xsmooth.datasets") / "blood-pressure.csv"


@pytest.fixture
def compare(monkeypatch, capsys, tmp_path):
    """Runs the command on a path or a frame, and returns what it printed or its error."""
    monkeypatch.chdir(tmp_path)

    def run(table, *arguments):
        if isinstance(table, pd.DataFrame):
            table.to_csv("table.csv", index=False)
            table = "table.csv"
        monkeypatch.setattr(sys, "argv", ["xsmooth", "compare", str(table), *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or " ".join(capsys.readouterr().out.split())

    return run


@pytest.fixture
def frame(rng):
    dose, site = rng.uniform(size=60), rng.choice(["north", "south", "west"], 60)
    effect = 3 * dose + 5 * (site == "west") + rng.normal(0, 0.01, 60)
    return pd.DataFrame({"dose": dose, "site": site, "effect": effect})


def test_blood_pressure(compare, tmp_path):
    printed = compare(BLOOD_PRESSURE, "--y", "SBP", "--folds=loo", "--out=e.csv", "--plot=p.png")
    for part in [
        "linear 279.781 303.613",
        "5-NN, the √n rule of thumb 266.347 411.123",
        "standardised",
        "intercept 98.7147",
        "row 3 (+8.05)",
        "Verdict: ",
    ]:
        assert part in printed
    errors = pd.read_csv("e.csv", index_col="method")
    assert errors.loc["6-NN", "mean"] == pytest.approx(363.1108, abs=5e-5)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_text_and_dates_are_coded_and_said_to_be(compare, frame):
    frame["day"] = pd.date_range("2024-01-01", periods=60)
    frame["double"] = 2 * frame["dose"]
    frame.loc[3, "dose"] = np.nan
    printed = compare(frame, "--y", "effect", "--degree", "2", "--plot", "p.svg")
    assert "Left out 1 of 60 rows" in printed
    assert "'site' is text: its 3 values are coded" in printed
    assert "days from 2024-01-01" in printed
    assert "collinear with earlier terms: 'double', 'double^2'." in printed
    assert float(printed.split("site=west ")[1].split()[0]) == pytest.approx(5, abs=0.02)
    assert "Verdict: linear predicts better" in printed


def test_numbers_can_be_categories(compare, frame):
    frame["rooms"] = ["1", "2", "3", "4", "5+"] * 12
    assert "name it with --categorical" in compare(frame, "--y", "effect")
    assert "rooms=5+" in compare(frame, "--y", "effect", "--categorical", "Rooms")


def test_a_date_axis_has_its_unit(compare, frame, tmp_path):
    frame["day"] = pd.date_range("2024-01-01", periods=60)
    compare(frame, "--y", "effect", "--x", "day", "--plot", "p.svg")
    assert "day (days from 2024-01-01)" in (tmp_path / "p.svg").read_text()


def test_names_are_refused_by_name(compare, frame):
    frame["patient"] = [f"P{i}" for i in range(60)]
    assert "Column 'patient' has 60 different values" in compare(frame, "--y", "effect")
    ignored = compare(frame, "--y", "effect", "--ignore", "patient")
    assert "from 'dose', 'site', on 60 rows" in ignored
    assert compare(frame, "--y", "effect", "--x", "dose", "site") == ignored
    assert compare(frame, "--y", "effect", "--x", "dose", "--x", "site") == ignored


def test_a_categorical_response_is_classified(compare, frame):
    printed = compare(frame, "--y", "site", "--plot", "p.png")
    assert "A line does not apply" in printed
    assert "Verdict: k-NN predicts better than baseline" in printed
    frame["site"] = frame["site"].map({"north": 0, "south": 1, "west": 2})
    assert "add --classify" in compare(frame, "--y", "site")
    assert "A line does not apply" in compare(frame, "--y", "site", "--classify")


def test_subjects_are_held_out_together_and_are_no_predictor(compare, rng):
    who = np.arange(40).repeat(6)
    frame = pd.DataFrame(rng.normal(size=(40, 3))[who], columns=["a", "b", "y"])
    frame += rng.normal(0, 0.01, frame.shape)
    assert "Verdict: no winner" in compare(frame, "--y=y")
    frame["subject"] = who
    printed = compare(frame, "--y=y", "--group=Subject", "--plot=p.png")
    assert "from 'a', 'b', on 240 rows" in printed
    assert "The 40 groups were held out whole" in printed
    assert "k-NN predicts better" not in printed
    assert "cannot also be" in compare(frame, "--y=y", "--x=subject", "--group=subject")


def test_a_doubled_table_gives_the_same_figures(compare, frame):
    single, doubled = (compare(each, "--y=effect") for each in (frame, pd.concat([frame] * 2)))
    assert "60 of 120 rows repeat" in doubled
    figures = single[single.index("Mean squared") : single.index("The rows were")]
    assert figures in doubled


def test_a_rare_class_changes_the_loss_unless_one_is_named(compare, frame):
    frame["ill"] = frame["dose"] > frame["dose"].quantile(0.9)
    printed = compare(frame, "--y=ill", "--x=dose", "--plot=p.png")
    assert "Balanced error, by" in printed
    assert "'True' is rare (10% of rows)" in printed
    assert "Share misclassified" in compare(frame, "--y=ill", "--x=dose", "--loss=zero-one")


def test_the_options_for_reading_reach_the_file(compare, saved):
    rows = "".join(f"{i}:30;{i * i % 7}\n" for i in range(1, 13))
    path = saved(f"Zeit;Größe\n{rows}0:10;-99\n", encoding="cp1252")
    options = "--y=Größe", "--encoding=cp1252", "--times=minutes"
    assert "--missing -99" in compare(path, *options)
    assert "on 12 rows" in compare(path, *options, "--missing", "-99")


def test_noise_gives_no_winner(compare, rng):
    printed = compare(pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"]), "--y", "b")
    assert "Verdict: too close to call" in printed
    assert "Neither is clearly better than always predicting the mean" in printed


def test_users_text_stays_text(compare, frame):
    name = "[red]$\\frac$\x1b[2J"
    printed = compare(
        frame.rename(columns={"dose": name}), "--y=effect", "--x", name, "--plot=p.png"
    )
    assert "\x1b" not in printed
    assert "[red]" in printed
    assert "Wrote p.png" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--y efect", "The columns are 'dose', 'site', 'effect'. Did you mean 'effect'?"),
        ("--y effect --x Effect", "cannot also be a predictor"),
        ("--y effect --max-k 60", "largest max_k that would do is 54"),
        ("--y effect --folds ten", "folds must be"),
        ("--y effect --out table.csv", "would overwrite the input"),
        ("--y effect --plot nowhere/p.png", "no folder"),
        ("--y effect --plot p.doc", "ending in .png"),
        ("--y effect dose", "Unexpected 'dose'"),
        ("--y effect --classify", "too many to be categories"),
        ("--y site --regress", "is text"),
        ("--y site --loss absolute", "'zero-one'"),
    ],
)
def test_bad_requests_get_a_message(compare, frame, arguments, message):
    error = compare(frame, *arguments.split())
    assert error.startswith("Error: ")
    assert message in error


@pytest.mark.parametrize("columns", [["dose"], ["dose", "site"]])
def test_kernel_regression_on_request(compare, frame, columns, tmp_path):
    frame["effect"] += np.sin(7 * frame.dose) - 5 * (frame.site == "west")
    printed = compare(
        frame, "--y=effect", "--kernel", "--repeats=1", "--plot=p.png", "--x", *columns
    )
    assert "kernel, bandwidths chosen inside each fold" in printed
    assert "allow for 3 tests" in printed
    assert "kernel predicts better than linear" in printed
    assert (tmp_path / "p.png").stat().st_size
