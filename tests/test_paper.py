import io
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import xsmooth as xs
from study_helpers import assert_same_results, command
from xsmooth.reports.paper_tables import described_table
from xsmooth.studies import paper

REFERENCE = Path(__file__).parent / "reference"
KEYS = ["function", "estimator", "criterion"]


def test_the_study_agrees_with_the_independent_one_in_r():
    reference = pd.read_csv(REFERENCE / "study.csv")
    both = reference.merge(xs.simulate(xs.paper_study(2000)).summary, on=KEYS)
    assert len(both) == 48
    assert both["failed"].sum() == 0
    gaps = (both["mean_x"] - both["mean_y"]) / np.hypot(both["std_error_x"], both["std_error_y"])
    assert gaps.abs().max() < 4


def test_r_gives_the_same_figures_on_the_same_draws(tmp_path):
    needs = ["Rscript", "-e", "library(KernSmooth); library(FNN)"]
    if not shutil.which("Rscript") or subprocess.run(needs, capture_output=True).returncode:
        pytest.skip("needs R with KernSmooth and FNN")
    study, x = xs.paper_study(10), np.linspace(0, 1, 100)
    noise = [
        (study.draw(index, function=name)[1] - function(x)) / 0.2
        for name, function in study.functions.items()
        for index in range(10)
    ]
    np.savetxt(tmp_path / "noise.txt", noise)
    ours = """noise <- scan("noise.txt"); used <- 0
    rnorm <- function(n) { used <<- used + n; noise[used - n + 1:n] }
    """
    (tmp_path / "study.R").write_text(ours + (REFERENCE / "study.R").read_text())
    printed = subprocess.check_output(["Rscript", "study.R", "10"], cwd=tmp_path, text=True)
    both = pd.read_csv(io.StringIO(printed)).merge(xs.simulate(study).summary, on=KEYS)
    assert len(both) == 48
    np.testing.assert_allclose(both["mean_y"], both["mean_x"], rtol=5e-6)


def test_every_backend_gives_numpys_study(backend):
    found = xs.simulate(xs.paper_study(8))
    with xs.use_backend("numpy"):
        assert_same_results(found, xs.simulate(xs.paper_study(8), chunk_size=3), rtol=1e-8)


def test_table_2_shows_the_small_errors_of_a_million_replications():
    result = xs.simulate(xs.paper_study(4))
    summary = result.summary.assign(mean=0.004842, std_error=1.5e-6)
    large = SimpleNamespace(summary=summary, record={"replications": 10**6})
    assert described_table(large).rows[0][3] == "0.0048420 ± 0.0000015"


def test_the_diagnosis_comes_near_the_published_mise():
    for index, study in enumerate(paper.diagnosis_studies(xs.paper_study(1000))):
        found = xs.simulate(study).summary.query("criterion == 'mise'")["mean"]
        published = [paper.PUBLISHED_TABLE_2["mise"][name][index] for name in paper.DEGREES]
        np.testing.assert_allclose(found, published, rtol=0.12)


def test_table_1_at_the_inferred_bandwidth(shared_data):
    age, log_wage = pd.read_csv(shared_data("canadian-earnings.csv")).to_numpy().T
    errors = paper.earnings_fits(age, log_wage)[1].errors
    assert errors["SSE"] == pytest.approx(paper.PUBLISHED_TABLE_1["SSE"], abs=0.01)
    assert errors["SVE"] == pytest.approx(paper.PUBLISHED_TABLE_1["SVE"], rel=0.005)


def test_reproduce_shows_and_writes_everything(tmp_path, rng):
    age = rng.integers(21, 66, 205)
    made_up = pd.DataFrame({"Age": age, "logwage": np.log(age) + rng.normal(0, 0.3, 205)})
    made_up.to_csv(tmp_path / "earnings.csv")
    finished = command(
        "reproduce", "--replications", 10, "--earnings", "earnings.csv", cwd=tmp_path
    )
    assert finished.returncode == 0, finished.stderr
    shown = " ".join(finished.stdout.split())
    for words in (
        "does not follow",
        "a diagnosis, not a reproduction",
        "inferred h = 1.598",
        "0.0647",
    ):
        assert words in shown
    out = tmp_path / "reproduction"
    expected = xs.simulate(xs.paper_study(10)).summary
    pd.testing.assert_frame_equal(pd.read_csv(out / "summary.csv"), expected)
    assert all((out / f"figure{i}.png").read_bytes().startswith(b"\x89PNG") for i in (1, 2, 3))
    assert (out / "report.html").read_text().count("data:image/png") == 3
    table = pd.read_csv(out / "tables" / "table2.csv")
    np.testing.assert_allclose(table["eve"], expected.query("criterion == 'eve'")["mean"])
    assert table.loc[0, ["mise_published", "eve_published"]].tolist() == [0.0069, 0.000576]
    assert "Removed" in command("reproduce", "--replications", 10, cwd=tmp_path).stdout
    assert not [*out.glob("figure1.*"), *out.glob("tables/table1.*")]


def test_a_wrong_earnings_file_is_refused_before_any_work(tmp_path):
    (tmp_path / "e.csv").write_text("age,wage\n21,3\n22,4\n")
    finished = command("reproduce", "--earnings", "e.csv", cwd=tmp_path)
    assert finished.returncode == 1
    assert finished.stderr.startswith("Error: --earnings e.csv: There is no column 'logwage'")
    assert not (tmp_path / "reproduction").exists()
