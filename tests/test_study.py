import numpy as np
import pytest
from scipy import stats

import xsmooth as xs
from study_helpers import assert_same_results, scores, small_study

GRID = np.linspace(0, 1, 51)
TRUTH = np.sin(2 * np.pi * GRID)
EVERY_CRITERION = ["mise", "eve", "eve_segments", "l1", "sup"]


def line(x, y, grid):
    return np.polyval(np.polyfit(x, y, 1), grid)


@pytest.mark.parametrize("design", ["equispaced", "uniform"])
def test_a_study_equals_a_loop_over_its_draws(backend, design):
    study = small_study(design=design, criteria=EVERY_CRITERION, replications=7)
    result = xs.simulate(study, chunk_size=4)
    with xs.use_backend("numpy"):
        draws = [study.draw(index) for index in range(7)]
        curves = np.array([xs.smooth(x, y, bandwidth=0.08, at=GRID).values for x, y in draws])
        expected = {
            "mise": xs.ise(GRID, curves, TRUTH),
            "eve": xs.visual_error(GRID, curves, TRUTH) ** 2,
            "eve_segments": xs.visual_error(GRID, curves, TRUTH, graph="segments") ** 2,
            "l1": xs.l1_error(GRID, curves, TRUTH),
            "sup": xs.sup_error(GRID, curves, TRUTH),
        }
        pointwise = xs.pointwise_error(curves, TRUTH)
        lines = xs.ise(GRID, [line(x, y, GRID) for x, y in draws], TRUTH)
    summary = result.summary.set_index(["estimator", "criterion"])
    for criterion, values in expected.items():
        np.testing.assert_allclose(scores(result, "LL", criterion), values, rtol=1e-9)
        figures = summary.loc[("LL", criterion), ["mean", "std_error"]].tolist()
        np.testing.assert_allclose(figures, [values.mean(), stats.sem(values)], rtol=1e-9)
    gap = expected["mise"] - lines
    first = result.differences.iloc[0]
    assert first[["estimator", "baseline", "criterion"]].tolist() == ["LL", "line", "mise"]
    np.testing.assert_allclose([first["mean"], first["std_error"]], [gap.mean(), stats.sem(gap)])
    for name, values in pointwise._asdict().items():
        np.testing.assert_allclose(result.curves[name][:51], values, rtol=1e-7)
    assert ("line", "bandwidth") not in summary.index


@pytest.mark.parametrize("design", ["equispaced", "normal"])
@pytest.mark.parametrize("noise", ["normal", "heavy-tailed", "unequal"])
def test_draws_are_the_same_on_every_backend(backend, design, noise):
    study = small_study(design=design, noise=noise)
    found = study.draw(5)
    with xs.use_backend("numpy"):
        np.testing.assert_allclose(found, study.draw(5), rtol=0, atol=1e-13)


def test_designs_and_noises_follow_their_laws():
    study = small_study(
        functions=["0"],
        n=50_000,
        sigma=2,
        interval=(10, 14),
        design=["uniform", "normal"],
        noise=["normal", "heavy-tailed", "unequal"],
    )
    x, y = study.draw(0, design="normal", noise="heavy-tailed")
    assert stats.kstest(x, stats.truncnorm(-2, 2, 12, 1).cdf).pvalue > 0.001
    assert stats.kstest(y, stats.t(5, scale=2 * np.sqrt(0.6)).cdf).pvalue > 0.001
    x, y = study.draw(0, design="uniform", noise="unequal")
    assert stats.kstest(x, stats.uniform(10, 4).cdf).pvalue > 0.001
    assert y.std() == pytest.approx(2, rel=0.02)
    assert y[-2000:].std() / y[:2000].std() == pytest.approx(1.48 / 0.52, rel=0.08)


def test_results_do_not_depend_on_chunks_or_other_scenarios():
    study = small_study(design="uniform")
    assert_same_results(xs.simulate(study, chunk_size=3), xs.simulate(study))
    wider = small_study(design="uniform", functions=["m2", "m1"], n=[20, 40])
    np.testing.assert_array_equal(wider.draw(3, function="m1", n=40), study.draw(3))


@pytest.mark.parametrize(
    ("design", "sigma"), [("equispaced", 0.2), ("equispaced", 30), ("uniform", 0.2)]
)
def test_the_oracle_takes_the_least_visual_error(backend, design, sigma):
    oracle = xs.VisualOracle(smallest=0.04, candidates=5, method="exact")
    study = small_study(
        functions=["m4"], estimators={"VE": oracle}, design=design, sigma=sigma, replications=4
    )
    result, bandwidths = xs.simulate(study), np.geomspace(0.04, 0.5, 5)
    truth = stats.norm(0.5, 0.1).pdf(GRID)
    with xs.use_backend("numpy"):
        curves = [
            [
                xs.smooth(*study.draw(i), bandwidth=h, method="exact", at=GRID).values
                for h in bandwidths
            ]
            for i in range(4)
        ]
        errors = xs.visual_error(GRID, curves, truth) ** 2
    np.testing.assert_allclose(scores(result, "VE", "eve"), errors.min(1), rtol=1e-9)
    np.testing.assert_allclose(scores(result, "VE", "bandwidth"), bandwidths[errors.argmin(1)])


def test_every_built_in_method_takes_part():
    rules = ["auto", "rsw", "cv", "gcv", "aicc", "thumb", "visual"]
    estimators = {rule: xs.LocalPolynomial(bandwidth=rule) for rule in rules} | {
        "binned": xs.LocalPolynomial(degree=3, method="binned"),
        "exact": xs.LocalPolynomial(degree=0, method="exact", kernel="epanechnikov"),
        "PC": xs.PriestleyChao(),
        "GM": xs.GasserMuller(),
        "near": xs.Neighbors(k=9),
        "VE": xs.VisualOracle(),
    }
    study = small_study(
        estimators=estimators, n=150, design=["equispaced", "normal"], replications=8
    )
    summary = xs.simulate(study).summary
    assert summary["failed"].sum() == 0
    assert summary[summary["criterion"] == "mise"]["mean"].between(1e-4, 0.05).all()


def test_own_code_gets_the_backends_batches(backend):
    xp, seen = backend.xp, []

    def level(x, y, grid):
        seen.append((backend.owns(y), x.shape == y.shape, y.dtype == xp.float64, y.shape[0]))
        return xp.mean(y, axis=1, keepdims=True) + 0 * grid, xp.std(y, axis=1)

    study = small_study(
        functions={"ramp": lambda x: 2 * x},
        estimators={"level": level, "line": xs.per_replication(line), "built-in": xs.Linear()},
        criteria={"mise": "mise", "at 0": lambda grid, curves, truth: curves[:, 0] - truth[0]},
    )
    result = xs.simulate(study)
    assert seen[-1] == (True, True, True, 20)
    y = np.array([study.draw(index)[1] for index in range(20)])
    np.testing.assert_allclose(scores(result, "level", "at 0"), y.mean(1))
    np.testing.assert_allclose(scores(result, "level", "bandwidth"), y.std(1))
    np.testing.assert_allclose(scores(result, "line", "mise"), scores(result, "built-in", "mise"))


def test_a_replication_that_raises_fails_alone():
    def one(x, y, grid):
        if y[0] > 0:
            raise ArithmeticError("too\x1b high")
        return line(x, y, grid)

    class Own(xs.Method):
        def fit(self, sample):
            return xs.Fitted(lambda at: list(map(one, sample.x, sample.y, at)))

    def silent(x, y, grid):
        return np.where(y[:, :1] > 0, np.nan, grid)

    estimators = {
        "one": xs.per_replication(one),
        "own": Own(),
        "silent": silent,
        "line": xs.Linear(),
    }
    study = small_study(estimators=estimators, replications=40)
    result = xs.simulate(study)
    bad = np.array([study.draw(index)[1][0] > 0 for index in range(40)])
    assert 0 < bad.sum() < 40
    expected = np.where(bad, np.nan, scores(result, "line", "mise"))
    np.testing.assert_allclose(scores(result, "one", "mise"), expected)
    np.testing.assert_allclose(scores(result, "own", "mise"), expected)
    assert result.summary["mean"][0] == pytest.approx(np.nanmean(expected))
    assert result.summary["failed"].tolist() == [bad.sum()] * 6 + [0] * 2
    assert (result.differences["failed"] == bad.sum()).all()
    assert result.failures["first"].tolist() == [bad.argmax()] * 3
    assert "ArithmeticError: too  high" in repr(result)


def test_own_code_cannot_change_what_others_see():
    def vandal(x, y, grid):
        for array in x, y, grid:
            array *= 0
        return y[..., :1] + grid

    def function(x):
        x -= 0.5
        return x

    estimators = {"a": vandal, "b": xs.per_replication(vandal), "line": xs.Linear()}
    found = xs.simulate(small_study(functions={"f": function}, estimators=estimators))
    expected = xs.simulate(small_study(functions={"f": "x - 0.5"}))
    np.testing.assert_allclose(scores(found, "line", "mise"), scores(expected, "line", "mise"))


def test_curves_that_stop_beyond_their_data_are_held_level_and_counted():
    def inside(x, y, grid):
        return np.where((grid < x[0]) | (grid > x[-1]), np.nan, grid)

    study = small_study(
        functions=["x"],
        estimators={"in": xs.per_replication(inside)},
        design="normal",
        criteria=["sup"],
    )
    result = xs.simulate(study)
    designs = [study.draw(index)[0] for index in range(20)]
    expected = [max(GRID[x[0] <= GRID][0], 1 - GRID[x[-1] >= GRID][-1]) for x in designs]
    np.testing.assert_allclose(scores(result, "in", "sup"), expected)
    assert result.summary[["failed", "extended"]].iloc[0].tolist() == [0, 20]
    assert "continued level" in result.notes[0]


def test_trim_leaves_the_ends_out():
    def off_by_one(x, y, grid):
        return 0 * y[:, :1] + grid + np.where(abs(grid - 0.5) > 0.41, 100, 1)

    study = small_study(
        functions=["x"], estimators={"e": off_by_one}, criteria=["mise", "sup"], trim=0.1
    )
    np.testing.assert_allclose(xs.simulate(study).summary["mean"], [41 / 40, 1])


def test_the_lemma_and_its_rate():
    sizes, grid = [400, 1600, 6400], np.linspace(0, 1, 401)
    ratios = []
    for n in sizes:
        theory = xs.asymptotic_error(grid, np.sin(2 * np.pi * grid), n=n, sigma=0.2)
        h = float(theory.eve.best_bandwidth)
        study = xs.Study(
            functions=["m1"],
            estimators={"LL": xs.LocalPolynomial(bandwidth=h)},
            n=n,
            criteria=["mise", "eve_segments"],
            replications=256,
        )
        ratios.append(xs.simulate(study).summary["mean"][:2] / [theory.mise(h), theory.eve(h)])
    # The lemma falls exactly as n^(-4/5), and leaves out the ends' extra variance.
    assert np.all((np.array(ratios) > 0.9) & (np.array(ratios) < 1.2))
    assert np.abs(np.polyfit(np.log(sizes), np.log(ratios), 1)[0]).max() < 0.05


def test_rates_equal_a_closed_form():
    study = small_study(
        functions=["x"], estimators={"line": xs.Linear()}, n=[50, 200, 800], replications=400
    )
    rate = xs.simulate(study).rates.iloc[0]
    # A line's ISE is sigma^2 / n times a chi-squared with 2 degrees, whose sd equals its mean.
    assert rate["std_error"] == pytest.approx(1 / 20 / np.sqrt(2) / np.log(4), rel=0.15)
    assert abs(rate["slope"] + 1) < 4 * rate["std_error"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n": [10, 10]}, "n repeats"),
        ({"n": 1.5}, "n must be a whole number"),
        ({"sigma": -1}, "sigma must be"),
        ({"design": "unifrom"}, "Did you mean 'uniform'"),
        ({"criteria": ["mse"]}, "Did you mean 'mise'"),
        ({"interval": (1, 0)}, "interval must be"),
        ({"functions": [np.sin]}, "functions must map a name"),
        ({"functions": ["1"]}, "is flat"),
        ({"functions": ["log(x)"]}, "not finite at x = 0"),
        ({"functions": {"f": lambda x: x[0]}}, "must return the shape"),
        ({"functions": {"a\nb": "x"}}, "printable"),
        ({"estimators": {"e": xs.Linear}}, "Call it"),
        ({"estimators": {"e": xs.Neighbors(k=41)}}, r"estimators\['e'\] at n = 40"),
        ({"estimators": {"e": lambda x, y, grid: y}}, r"estimators\['e'\].*must return the shape"),
        ({"criteria": {"c": lambda grid, curves, truth: 1.0}}, r"criteria\['c'\].*shape"),
        ({"n": range(10, 2000)}, "1,000 scenarios"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(tmp_path, changes, message):
    with pytest.raises(xs.InputError, match=message):
        xs.simulate(small_study(**changes), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_draw_asks_for_what_is_ambiguous():
    with pytest.raises(xs.InputError, match=r"n must be one of the study's \[20, 40\]"):
        small_study(n=[20, 40]).draw(0)
