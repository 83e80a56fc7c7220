"""Tables, rankings and figures for a paper."""

import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

import xsmooth as xs
from study_helpers import scores, small_study

ODD = r"=$\bad$ *_"


def offset(size, wobble=0.0, fails=0.0):
    """Its sup error on the function x is about ``size``, and follows y as the others' does."""

    def fit(x, y, grid):
        error = size * np.exp(y[0]) + wobble * (y[1] - x[1])
        return grid + (np.nan if stats.norm.cdf(y[0] / 0.2) > 1 - fails else error)

    return xs.per_replication(fit)


@pytest.fixture(scope="module")
def result():
    estimators = {
        "worse": offset(1.02),
        "good": offset(1),
        "near": offset(1.05, wobble=1),
        ODD: offset(2),
        "quitter": offset(0.5, fails=0.3),
    }
    study = small_study(functions=["x"], n=[20, 40], estimators=estimators, criteria=["sup"])
    return xs.simulate(study)


@pytest.fixture
def pyplot():
    matplotlib.use("agg")
    yield
    matplotlib.pyplot.close("all")


def test_marks_come_from_paired_differences(result):
    table, errors = (
        result.table(n=20),
        {e: scores(result, e, "sup")[:20] for e in result.estimators},
    )
    np.testing.assert_allclose(table.iloc[0], np.nanmean(list(errors.values()), axis=1))
    np.testing.assert_allclose(table.std_errors["near"], stats.sem(errors["near"]))
    assert 0 < stats.ttest_rel(errors["near"], errors["good"]).statistic < 2
    assert stats.ttest_ind(errors["worse"], errors["good"]).statistic < 2
    assert table.marks.iloc[0].tolist() == ["", "best", "tied", "", ""]
    assert table.failed["quitter"].iloc[0] == np.isnan(errors["quitter"]).mean()
    assert result.table(estimators=[ODD, "worse"]).marks["worse"].eq("best").all()


def test_one_huge_error_earns_no_tie():
    unlucky = small_study(functions=["x"]).draw(3)[1][0]
    wild = xs.per_replication(lambda x, y, grid: grid + (1e3 if y[0] == unlucky else 1))
    estimators = {"good": offset(1), "wild": wild}
    table = xs.simulate(small_study(functions=["x"], estimators=estimators)).table()
    assert table["wild"].iloc[0] < 2 * table.std_errors["wild"].iloc[0]
    assert table.marks.iloc[0].tolist() == ["best", ""]


def test_ratios_and_medians(result):
    near, good = (scores(result, each, "sup")[20:] for each in ("near", "good"))
    ratios, ratio = result.table(relative_to="best", n=40), near.mean() / good.mean()
    best = ratios.marks.iloc[0].eq("best").idxmax()
    assert ratios[best].tolist() == [1]
    ratios = result.table(relative_to="good", n=40, times=100)
    assert ratios["near"].iloc[0] == pytest.approx(100 * ratio)
    error = stats.sem(near - ratio * good) / good.mean()
    assert ratios.std_errors["near"].iloc[0] == pytest.approx(100 * error)
    assert result.table(statistic="median")["near"].iloc[1] == np.median(near)
    medians = result.table(statistic="median", relative_to="good")
    assert medians["near"].iloc[1] == pytest.approx(np.median(near / good))
    marks = result.table(statistic="median", estimators=["worse", "good"]).marks
    assert marks.to_numpy().tolist() == [["", "best"]] * 2


def test_a_medians_standard_error_matches_its_closed_form():
    study = small_study(
        functions=["x"],
        estimators={"first": lambda x, y, grid: y[:, :1] + grid},
        criteria={"error": lambda grid, curves, truth: curves[:, 0]},
        replications=10_000,
    )
    error = xs.simulate(study).table(statistic="median").std_errors.iloc[0, 0]
    assert error == pytest.approx(0.2 * np.sqrt(np.pi / 2) / 100, rel=0.2)


def test_the_ranking_averages_ratios_and_puts_failures_last(result):
    ranking, table = result.ranking.set_index("estimator"), result.table(relative_to="best")
    assert ranking.index[-2:].tolist() == [ODD, "quitter"]
    assert ranking["place"].tolist() == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(ranking["ratio"], stats.gmean(table[ranking.index]))
    assert ranking["best_in"].tolist() == table.marks[ranking.index].ne("").sum().tolist()


def test_coverage_ranks_by_distance_from_its_level():
    def covering(x, y, grid, share):
        return xs.Estimate(grid, grid - 1, np.where(grid < share, 2, -1))

    methods = xs.sweep(xs.per_replication(covering), share=[0.5, 0.77, 0.9, 2])
    result = xs.simulate(
        small_study(functions=["x"], estimators=methods, criteria=["coverage"], level=0.8)
    )
    order = [f"covering(share={each})" for each in (0.77, 0.9, 2, 0.5)]
    assert result.ranking["estimator"].tolist() == order
    assert result.table().marks.iloc[0].tolist() == ["", "best", "", ""]
    with pytest.raises(xs.InputError, match="Leave relative_to out"):
        result.table(relative_to="best")


def test_each_format_has_the_marks_and_keeps_names_as_text(result, tmp_path):
    table = result.table(n=20)
    cell = repr(table).split("* ")[1].split("  ")[0].split(" ~")[0]
    assert float(cell.split(" ± ")[0]) == pytest.approx(table["good"].iloc[0], abs=1e-3)
    html = MarkdownIt().enable("table").render(table.to_markdown())
    assert all(each in html for each in (f"<strong>{cell}</strong>", "<em>", ODD, "†"))
    table.to_latex(tmp_path / "t.tex")
    latex = (tmp_path / "t.tex").read_text("utf-8")
    assert rf"\textbf{{{cell}}}".replace("±", r"$\pm$") in latex
    assert r"=\$\textbackslash{}bad\$ {*}\_" in latex
    saved = pd.read_csv(io.StringIO(table.to_csv())).iloc[0]
    assert saved[f"'{ODD}"] == pytest.approx(table[ODD].iloc[0], rel=1e-15)
    assert saved["near std_error"] == pytest.approx(table.std_errors["near"].iloc[0], rel=1e-15)
    assert saved["near mark"] == "tied"
    table *= 100
    assert "±" not in repr(table)


def test_figures_show_the_scores(pyplot, tmp_path):
    estimators = xs.sweep(xs.Neighbors, k=[9, 1, 3]) | {ODD: xs.LocalPolynomial(bandwidth=0.1)}
    criteria = ["mise", "coverage", "seconds"]
    result = xs.simulate(small_study(estimators=estimators, n=[80, 20], criteria=criteria))
    means, times = result.table("mise").to_numpy(), result.table("seconds").to_numpy()

    def drawn(*arguments, **scenarios):
        figure = result.plot(*arguments, **scenarios)
        figure.savefig(io.BytesIO(), format="svg")
        return [np.transpose(line.get_data()) for line in figure.axes[0].lines]

    np.testing.assert_allclose(drawn()[0][:, 0], result.table(statistic="median").iloc[0])
    np.testing.assert_allclose(drawn("mise", "n")[1], np.c_[[20, 80], means[::-1, 1]])
    np.testing.assert_allclose(drawn("mise", "k", n=20)[0], np.c_[[1, 3, 9], means[1, [1, 2, 0]]])
    points = np.vstack(drawn("mise", "seconds"))
    np.testing.assert_allclose(points, np.c_[stats.gmean(times), stats.gmean(means)])
    expected = result.curves.query("n == 80 and estimator == @ODD")["coverage"]
    np.testing.assert_allclose(drawn("coverage", "x")[0][:, 1], expected)
    for suffix, start in {"pdf": b"%PDF", "png": b"\x89PNG"}.items():
        result.plot(n=20).savefig(path := tmp_path / f"figure.{suffix}")
        assert path.read_bytes().startswith(start)
    with pytest.raises(xs.InputError, match="against must be one of 'n', 'k', 'seconds', 'x'"):
        result.plot("mise", "sigma")


def test_a_setting_may_have_the_name_of_a_scenarios_key(pyplot, tmp_path):
    def polynomial(x, y, grid, p):
        return np.polyval(np.polyfit(x, y, p), grid)

    methods = xs.sweep(xs.per_replication(polynomial), p=[1, 3]) | {"line(p=1)": xs.Linear()}
    result = xs.simulate(small_study(estimators=methods | {"k(k=5)": xs.Neighbors()}), tmp_path)
    swept, _, level = result.plot(against="p").axes[0].lines
    assert swept.get_xdata().tolist() == [1, 3]
    assert level.get_ydata()[0] == result.table()["k(k=5)"].iloc[0]
    with pytest.raises(xs.InputError, match="cannot take these settings"):
        xs.sweep(xs.per_replication(polynomial), degree=[1, 3])


def test_a_figure_names_the_failures_that_it_leaves_out(result, pyplot):
    assert "left out: quitter (up to" in result.plot(against="n").get_supxlabel()
    assert not result.plot(estimators=["good"], n=np.array([20])).get_supxlabel()


def test_a_report_of_30_estimators_opens_with_the_ranking_and_stays_short(tmp_path):
    estimators = xs.sweep(xs.Neighbors, k=range(1, 30)) | {"NW": xs.LocalPolynomial(0, 0.05)}
    xs.simulate(small_study(estimators=estimators), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8").split("<body>")[1]
    landmarks = "Expected visual error", "Nadaraya-Watson", "<table>", "<img", 'id="summary"'
    assert (places := list(map(page.index, landmarks))) == sorted(places)
    assert page.count("<li>") == 7
    assert page.count("<tr>") < 5 * 31
    assert len(pd.read_csv(tmp_path / "tables" / "differences.csv")) == 2 * 435


def test_latex_for_a_journal_keeps_the_errors_and_the_marks(result):
    table = result.table(digits=3, estimators=["good", "quitter"])
    value, error = (each["good"].iloc[0] for each in (table, table.std_errors))
    latex = table.to_latex(caption="95% & $5", label="tab:sup", position="t")
    parts = r"\begin{table}[t]", r"\caption{95\% \& \$5. $\pm$ is", r"\label{tab:sup}", r"\toprule"
    parts += rf"\textbf{{{value:.3f} $\pm$ {error:.3f}}}", r"$^\dagger$ \\", r"\end{table}"
    assert (places := list(map(latex.index, parts))) == sorted(places)
    assert "rule" not in table.to_latex(booktabs=False)
    with pytest.raises(xs.InputError, match="Give a label"):
        table.to_latex(label=r"a}\input{b")


def test_a_narrow_table_has_its_errors_below_and_says_how_it_is_scaled(result):
    table = result.table(n=20, digits=1, times=10, estimators=["good"], names={"good": "σ"})
    value, error = table.iloc[0, 0], table.std_errors.iloc[0, 0]
    latex = table.to_latex(caption="Errors", errors_below=True)
    assert f"x & \\textbf{{{value:.1f}}} \\\\\n & ({error:.1f}) \\\\" in latex
    assert all(each in latex for each in ("Errors. Mean sup, times 10. In brackets", r"$\sigma$"))


def test_estimators_that_differ_by_rounding_are_tied():
    own = xs.per_replication(lambda x, y, grid: np.polyval(np.polyfit(x, y, 1), grid) * (1 + 1e-13))
    result = xs.simulate(small_study(estimators={"own": own, "line": xs.Linear()}))
    assert all(result.table(statistic=e).marks.ne("").all(axis=None) for e in ("mean", "median"))


def test_a_table_turns_round_and_takes_marked_mathematics(result):
    names = {"good": r"$\hat f_1$ 5%", "n": "$n$"}
    usual, turned = result.table(), result.table(transposed=True, names=names, math=True)
    pd.testing.assert_frame_equal(pd.DataFrame(turned).T, pd.DataFrame(usual), check_names=False)
    np.testing.assert_array_equal(turned.marks.T, usual.marks)
    latex = turned.to_latex()
    assert all(e in latex for e in (r"$\hat f_1$ 5\% &", r"\multicolumn{2}{c}{x}", "$n$ = 20 &"))
    assert r"$\hat f_1$" in turned.to_markdown()
    assert "x, $n$ = 20 std_error" in turned.to_csv()
    assert r"\hat" not in result.table(names=names).to_latex()


def test_the_rankings_ratio_has_its_standard_error(result):
    table, row = result.table(relative_to="best"), result.ranking.set_index("estimator").loc[ODD]
    error = row["ratio"] * np.hypot(*(table.std_errors[ODD] / table[ODD])) / 2
    assert row["std_error"] == pytest.approx(error, rel=1e-10)


def test_a_figure_goes_into_given_axes_with_its_errors(ax):
    study = small_study(functions=["c*m1"], parameters={"c": [2, 1]}, at=[0.3, 0.5])
    result = xs.simulate(study)
    assert result.plot("bias", "c", at=0.3, ax=ax, estimators=["line"]) is ax.figure
    table = result.table("bias", at=0.3)
    value, error = table["line"].iloc[1], table.std_errors["line"].iloc[1]
    bar = ax.collections[0].get_segments()[0]
    np.testing.assert_allclose(bar, [[1, value - 2 * error], [1, value + 2 * error]])
    ax.clear()
    result.plot("variance", "x", ax=ax, c=1, estimators=["line"])
    curves = result.curves.query("c == 1 and estimator == 'line'")
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx((curves["variance"] + 2 * curves["variance_std_error"]).max())
    with pytest.raises(xs.InputError, match="for each panel"):
        result.plot("mise", ax=ax)


def test_small_scores_are_given_in_a_unit_on_the_page(tmp_path):
    result = xs.simulate(small_study(sigma=0.005, functions=["x"], criteria=["mise"]), tmp_path)
    page, least = (tmp_path / "report.html").read_text("utf-8"), result.table()["line"].iloc[0]
    assert 1e-6 < least < 1e-5
    assert "<td>×10⁻⁶</td>" in page
    assert f">{least * 1e6:.2f}<small> ± " in page
    assert "0.0000" not in page
