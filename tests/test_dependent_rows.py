"""Copies, subjects, long tails and rare classes, which must not give a false verdict."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import plain_models as plain
import xsmooth as xs
from xsmooth.models import neighbors

LINE = {"line": xs.Linear()}


def linear_table(rng, n=100, p=3):
    X = rng.normal(size=(n, p))
    return X, X[:, 0] + rng.normal(size=n)


def subjects(rng, jitter=0.02, sizes=6):
    who = np.arange(40).repeat(sizes)
    X = rng.normal(size=(40, 3))[who] + jitter * rng.normal(size=(len(who), 3))
    return X, X[:, 0] + rng.normal(size=40)[who] + 0.25 * rng.normal(size=len(who)), who


@pytest.mark.parametrize("copies", [np.arange(100), np.arange(30), np.arange(20).repeat(5), [7]])
def test_copies_give_the_verdict_of_one_copy(rng, copies):
    X, y = linear_table(rng)
    rows = rng.permutation(np.append(np.arange(100), copies))
    single, copied = xs.compare(X, y), xs.compare(X[rows], y[rows])
    assert copied.verdict.p_value == pytest.approx(single.verdict.p_value)
    assert copied.best_k == single.best_k
    assert_array_equal(copied.scores.folds, single.scores.folds[:, rows])
    assert_allclose(copied.scores["k-NN"].predictions, single.scores["k-NN"].predictions[:, rows])
    assert f"{len(copies)} of {len(rows)} rows repeat" in str(copied.verdict)
    assert "rows were taken as independent" in str(single.verdict)


@pytest.mark.parametrize("kind", ["levels", "classes", "both", "oversampled"])
def test_copies_are_found_beside_rows_that_repeat_by_chance(rng, kind):
    X, y = linear_table(rng, p=2)
    X = X.round() if kind in ("levels", "both") else X
    y = y if kind == "levels" else y > 0.8
    more = rng.choice(np.flatnonzero(y), 60) if kind == "oversampled" else np.arange(100)
    single = xs.cross_validate(X, y, LINE, folds="loo")["line"]
    copied = xs.cross_validate(np.vstack([X, X[more]]), np.append(y, y[more]), LINE, folds="loo")
    assert copied["line"].mean == pytest.approx(single.mean)


def test_copies_are_found_on_rating_scales_and_among_few_rows(rng):
    X = rng.integers(1, 6, (100, 5))
    y, rows = np.round(X[:, 0] + rng.normal(size=100)), np.r_[0:100, 0:60]
    assert "taken for copies" in xs.cross_validate(X[rows], y[rows], LINE).assumption
    X, y = (each.repeat(6, axis=0) for each in linear_table(rng, 9))
    assert "45 of 54 rows" in xs.cross_validate(X, y, LINE, folds=3).assumption


def test_a_subject_pasted_under_a_new_name_stays_one_subject(rng):
    X, y = (np.concatenate([each, each]) for each in linear_table(rng))
    scores = xs.cross_validate(X, y, LINE, groups=np.arange(200) // 5)
    assert_array_equal(scores.folds[:, :100], scores.folds[:, 100:])
    assert "20 more were joined" in scores.assumption


def test_rows_that_repeat_by_chance_stay_independent(rng):
    for _ in range(150):
        n, p, levels = rng.choice([40, 200, 600]), rng.integers(1, 4), rng.integers(2, 7)
        codes = rng.integers(0, levels, (n, p))
        effects = rng.choice([0, 2, 100]) * rng.normal(size=(levels,) * p)
        y = rng.logistic(size=n) < effects[tuple(codes.T)]
        X = [codes, 3.0**codes, np.eye(levels)[codes].reshape(n, -1)][rng.integers(3)]
        scores = xs.cross_validate(X, y, {"mean": xs.Baseline()}, folds=2)
        assert scores.assumption == "The rows were taken as independent."


def test_levels_are_not_taken_for_subjects(rng):
    codes = rng.integers(0, 4, (400, 3))
    y = rng.logistic(size=400) < 3 * rng.normal(size=(4, 4, 4))[tuple(codes.T)]
    for X in codes, np.eye(4)[codes].reshape(400, -1):
        verdict = xs.compare(X, y, loss="zero-one", repeats=1).verdict
        assert (verdict.winner, verdict.by_clusters) == ("k-NN", None)


def test_a_pile_of_zeros_is_data_and_groups_of_one_keep_every_row(rng):
    X, y = linear_table(rng)
    X[:30], y[:30] = 0, 0
    assert "copies" not in xs.cross_validate(X, y, LINE).assumption
    X, y = np.vstack([X, X]), np.append(y, y)
    score = xs.cross_validate(X, y, LINE, folds="loo", groups=np.arange(200))["line"]
    assert_allclose(score.predictions[0], plain.held_out(plain.line, X, y, np.arange(200)))


def test_subjects_are_held_out_whole_in_any_order_and_by_any_name(rng):
    X, y, who = subjects(rng, sizes=rng.integers(2, 9, 40))
    result = xs.compare(X, y, groups=who)
    assert result.verdict.winner != "k-NN"
    assert "40 groups were held out whole" in str(result.verdict)
    assert pd.DataFrame(result.scores.folds.T).groupby(who).nunique().to_numpy().max() == 1
    order, names = rng.permutation(len(y)), rng.permutation(40).astype(str)[who]
    again = xs.compare(X[order], y[order], groups=names[order].tolist())
    assert again.verdict.p_value == pytest.approx(result.verdict.p_value)


def test_k_is_chosen_without_a_rows_own_group(backend, rng):
    X, y, who = subjects(rng, jitter=0.3, sizes=2)
    y, who = y + 3 * np.sin(2 * X[:, 1]), who % 8

    def tuned(train, y, at):
        X, own = train[:, :-1], train[:, -1]
        scaled = X / X.std(axis=0)
        errors = [
            np.mean((plain.held_out(lambda *a, k=k: plain.knn(*a, k), scaled, y, own) - y) ** 2)
            for k in range(1, 13)
        ]
        return plain.knn(X, y, at[:, :-1], 1 + np.argmin(errors), standardize=True)

    methods = {"tuned": xs.Neighbors("auto", standardize=True, max_k=12)}
    scores = xs.cross_validate(X, [y, -y], methods, groups=who, folds=4)
    expected = plain.held_out(tuned, np.column_stack([X, who]), y, scores.folds[0])
    assert_allclose(scores["tuned"].predictions[:, 0], [expected, -expected])


def test_a_large_table_also_chooses_k_without_a_rows_own_group(rng, monkeypatch):
    monkeypatch.setattr(neighbors, "MOST_SCORED", 100)
    X, y, who = subjects(rng)
    samples = (xs.Sample(X[None], y[None], groups=each[None]) for each in (np.arange(240), who))
    leaking, honest = (xs.Neighbors("auto").fit(each).k.item() for each in samples)
    assert leaking <= 6 < honest


def test_the_variance_counts_groups_and_weighs_them_by_size(rng):
    who = np.arange(12).repeat(rng.integers(1, 30, 12))
    x, y = rng.normal(size=len(who)), rng.integers(0, 2, len(who))
    methods = {"a": xs.Neighbors(1), "b": xs.Neighbors(7)}
    scores = xs.cross_validate(x, y, methods, groups=who, folds=4, repeats=5, loss="zero-one")
    gaps = (scores["a"].predictions != y) * 1.0 - (scores["b"].predictions != y)
    sums = [np.bincount(f, gap - gaps.mean()) for f, gap in zip(scores.folds, gaps, strict=True)]
    std_error = np.std(sums, ddof=1) / (len(y) / 4) * np.sqrt(1 / 20 + 1 / 3)
    expected = 2 * stats.t.sf(
        abs(gaps.mean()) / std_error, len(y) ** 2 / np.sum(np.bincount(who) ** 2) - 1
    )
    assert scores.verdict("a", "b").p_value == pytest.approx(expected)


@pytest.mark.parametrize("jitter", [0, 0.001, 0.05])
def test_unnamed_subjects_give_both_results_and_no_winner(rng, jitter):
    verdict = xs.compare(*subjects(rng, jitter)[:2]).verdict
    assert verdict.winner is None
    assert verdict.by_clusters.difference < 0 < verdict.difference
    for part in "single rows, k-NN predicts better", "With whole clusters", "groups=":
        assert part in str(verdict)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_subjects_are_found_beside_a_visit_number(rng, jitter):
    X, y, _ = subjects(rng, jitter)
    verdict = xs.compare(np.column_stack([X, np.arange(240) % 3]), y).verdict
    assert verdict.winner is None
    assert verdict.by_clusters is not None


def test_a_winner_that_also_wins_on_clusters_stands(rng):
    X, y, _ = subjects(rng)
    verdict = xs.compare(X[:, 0], 20 * np.abs(X[:, 0]) + y).verdict
    assert verdict.winner == "k-NN"
    X = X[:, :2]
    verdict = xs.compare(X, 20 * np.hypot(*X.T) + y).verdict
    assert verdict.winner == verdict.by_clusters.winner == "k-NN"


@pytest.mark.parametrize(("p", "jitter"), [(1, 0.02), (2, 0.1)])
def test_overlapping_subjects_give_no_false_winner(rng, p, jitter):
    who = np.arange(40).repeat(5)
    for _ in range(4):
        X = rng.normal(size=(40, p))[who] + rng.normal(0, jitter, (200, p))
        y = X[:, 0] + rng.normal(size=40)[who] + rng.normal(0, 0.1, 200)
        verdict = xs.compare(X, y, repeats=2).verdict
        assert verdict.winner is None
    for part in "single rows, k-NN predicts better", "neighbours share their errors", "groups=":
        assert part in str(verdict)
    assert xs.compare(X, y + 8 * np.abs(X[:, 0]), repeats=2).verdict.winner == "k-NN"


@pytest.mark.parametrize("design", ["even", "powers", "zeros", "visits"])
def test_independent_rows_keep_a_true_winner_without_a_note(rng, design):
    for _ in range(3):
        x, other = rng.uniform(size=(2, 200))
        X, frequency = {
            "even": (x[:, None], 60),  # as fine as the pattern that 40 subjects leave
            "powers": (np.c_[x, x**2], 12),
            "zeros": (np.c_[x, other] * (rng.uniform(size=(200, 2)) < 0.6), 6),
            "visits": ((np.floor(13 * x) + rng.normal(0, 0.1, 200))[:, None], 1),
        }[design]
        y = np.sin(frequency * X[:, 0]) + rng.normal(0, 0.3, 200)
        verdict = xs.compare(X, y, repeats=2).verdict
        assert (verdict.winner, verdict.notes) == ("k-NN", ("The rows were taken as independent.",))


def wave(X):
    return np.sin(6 * X[..., 0]) * X[..., -1]


def noisy_wave(rng, X):
    return X, wave(X) + rng.normal(0, 0.2, len(X))


def choices(X, y, groups=None):
    """The bandwidths and the k that the methods choose."""
    sample = xs.Sample(X[None], y[None], groups=None if groups is None else groups[None])
    return xs.Kernel().fit(sample).bandwidths[0], xs.Neighbors("auto").fit(sample).k.item()


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-4])
@pytest.mark.parametrize("copied", [20, 200])
def test_copies_and_near_copies_get_the_smoothness_of_one_copy(rng, copied, jitter):
    X, y = noisy_wave(rng, rng.uniform(size=(200, 2)))
    rows = rng.permutation(np.r_[0:200, 0:copied])
    bandwidths, k = choices(X, y)
    found = choices(X[rows] + rng.normal(0, jitter, (len(rows), 2)), y[rows])
    assert_allclose(found[0], bandwidths, rtol=0.02 if jitter else 1e-6)
    assert found[1] == round(k * len(rows) / 200)


def test_near_copies_are_found_beyond_the_rows_that_are_examined(rng):
    X, y = noisy_wave(rng, rng.uniform(size=(1200, 2)))
    twice = np.r_[X, X + rng.normal(0, 1e-6, X.shape)], np.r_[y, y]
    k = xs.knn_regression(X, y, k="auto").k
    assert xs.knn_regression(*twice, k="auto").k == 2 * k


def test_each_data_set_of_a_batch_has_its_own_copies(backend, rng):
    X, y = noisy_wave(rng, rng.uniform(size=(40, 1)))
    rows = np.stack([np.arange(40), np.arange(40) % 30])
    with xs.use_backend("numpy"):
        (whole, k), (part, fewer) = choices(X, y), choices(X[:30], y[:30])
    assert_allclose(xs.kernel_regression(X[rows], y[rows]).bandwidth, [whole, part], rtol=1e-5)
    assert_array_equal(xs.knn_regression(X[rows], y[rows], k="auto").k, [k, round(fewer * 4 / 3)])


def test_copies_do_not_make_a_vote_follow_the_noise(rng):
    X = rng.normal(size=(150, 2))
    y = X[:, 0] > rng.logistic(size=150)
    k = xs.knn_classification(X, y, k="auto").k
    twice = np.r_[X, X + rng.normal(0, 1e-4, X.shape)], np.r_[y, y]
    assert xs.knn_classification(*twice, k="auto").k == pytest.approx(2 * k, rel=0.25)


@pytest.mark.parametrize("jitter", [0, 1e-6, 1e-3, 5e-3])
def test_what_unnamed_subjects_share_is_noise_to_a_method(rng, jitter):
    who, grid, errors = np.arange(40).repeat(5), np.linspace(0.05, 0.95, 100)[:, None], []
    for _ in range(4):
        X = rng.uniform(size=(40, 1))[who] + rng.normal(0, jitter, (200, 1))
        y = wave(X) + rng.normal(0, 0.3, 40)[who] + rng.normal(0, 0.1, 200)
        for groups in None, who[None], np.arange(200)[None]:
            for method in xs.Kernel(), xs.Neighbors("auto"):
                fit = method.fit(xs.Sample(X[None], y[None], groups=groups))
                errors.append(np.mean((fit.predict(grid[None]) - wave(grid)) ** 2))
    found, named, apart = np.reshape(errors, (4, 3, 2)).mean(axis=0) ** 0.5
    assert np.all(found < 1.15 * named)
    assert np.all(found < 0.8 * apart)


@pytest.mark.parametrize("jitter", [0, 1e-9, 1e-3])
@pytest.mark.parametrize(("levels", "p"), [(5, 1), (20, 1), (5, 2), (3, 3)])
@pytest.mark.parametrize("binary", [False, True])
def test_levels_keep_the_choice_of_leave_one_out(rng, levels, p, jitter, binary):
    codes = rng.integers(0, levels, (200, p))
    y = rng.normal(size=(levels,) * p)[tuple(codes.T)] + rng.normal(0, 0.5, 200)
    X, y = codes + rng.normal(0, jitter, codes.shape), 1.0 * (y > 0) if binary else y
    found, expected = choices(X, y), choices(X, y, np.arange(200))
    assert_array_equal(found[0], expected[0])
    assert found[1] == expected[1]


def test_groups_of_one_keep_a_method_from_looking_for_copies(rng):
    X, y = (np.concatenate([each, each]) for each in linear_table(rng))
    methods, folds = {"tuned": xs.Neighbors("auto"), "1": xs.Neighbors(1)}, np.arange(200) % 7
    scores = xs.cross_validate(X, y, methods, folds=folds, groups=np.arange(200))
    assert_array_equal(scores["tuned"].predictions, scores["1"].predictions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": [0, 1]}, "one label for each of the 100 rows"),
        ({"groups": np.zeros(100)}, "two different labels"),
        ({"groups": [*"ab" * 49, "c", np.nan]}, "none of them missing"),
        ({"groups": np.ma.masked_equal(np.arange(100) % 9, 3)}, "none of them missing"),
        ({"groups": np.maximum(np.arange(100), 90)}, "One group has 91 of the 100 rows"),
        ({"groups": np.arange(100) % 4}, "at least 5 groups"),
        ({"groups": np.arange(100) % 8, "folds": 10}, "more than the 8 groups"),
        ({"groups": np.arange(100) // 5, "folds": np.arange(100) % 2}, "divides a group"),
        ({"groups": pd.Series(np.arange(100) // 5)[::-1]}, "same index labels"),
    ],
)
def test_bad_groups(rng, options, message):
    X, y = linear_table(rng)
    with pytest.raises(xs.InputError, match=message):
        xs.compare(X, pd.Series(y), **options)


def test_long_tails_limit_the_verdict_to_the_datas_range(rng):
    X, y = linear_table(rng, 200)
    assert "range" not in str(xs.compare(X, y, repeats=1).verdict)
    frame = pd.DataFrame({"age": X[:, 1], "income": np.exp(1.5 * X[:, 0])})
    (note,) = xs.compare(frame, y, repeats=1).verdict.notes[1:]
    assert "within the data's range only" in note
    assert "'income'" in note
    assert "'age'" not in note


def test_a_rare_class_is_judged_by_the_balanced_error(rng):
    y = np.where(rng.uniform(size=2000) < 0.04, "ill", "well")
    X = rng.normal(size=(2000, 2)) + (y == "ill")[:, None] * [0.78, 0]  # an AUC of 0.71
    result = xs.compare(X, y, loss="zero-one", repeats=1)
    assert result.verdict.winner == "k-NN"
    assert "'ill' is rare" in str(result.verdict)
    found = result.scores["k-NN"]
    assert found.mean == pytest.approx(1 - balanced_accuracy_score(y, found.predictions[0]))
    assert result.scores["baseline"].mean == pytest.approx(0.5)
    assert np.ptp(np.bincount(result.scores.folds[0][y == "ill"])) <= 1
    repeated = xs.compare(X[:600], y[:600], loss="balanced")
    gaps = repeated.scores["baseline"].fold_errors - repeated.scores["k-NN"].fold_errors
    t = abs(repeated.verdict.difference) / np.sqrt(2 * gaps.var(ddof=1) / 10)
    assert repeated.verdict.p_value == pytest.approx(2 * stats.t.sf(t, 49))
    blind = xs.compare(X, y, loss="zero-one", repeats=1, rare=0)
    assert (blind.scores.loss, blind.verdict.winner) == ("zero-one", None)


def test_a_class_of_a_few_rows_gives_no_winner_on_noise(rng):
    y = np.arange(200) < 6
    results = [
        xs.compare(rng.normal(size=(200, 2)), y, loss="zero-one", repeats=2) for _ in range(20)
    ]
    assert {each.scores.loss for each in results} == {"balanced"}
    assert sum(each.verdict.winner is not None for each in results) <= 2


def test_balanced_votes_are_divided_by_the_size_of_their_class(backend, rng):
    X, y = rng.normal(size=(50, 2)), rng.choice(3, 50, p=[0.7, 0.2, 0.1])

    def vote(X, y, at):
        marks = np.eye(3)[y]
        return (plain.knn(X, marks, at, 7) / marks.sum(axis=0)).round(12).argmax(axis=1)

    for folds in 5, "loo":
        scores = xs.cross_validate(X, y, {7: xs.Neighbors(7)}, folds=folds, loss="balanced")
        assert_array_equal(scores[7].predictions[0], plain.held_out(vote, X, y, scores.folds[0]))


def test_a_function_for_one_data_set_gets_increasing_points_or_its_error_is_told(rng):
    def joined(x, y, grid):
        assert np.all(np.diff(grid) >= 0)
        return np.interp(grid, x, y)

    x, y, folds = *rng.normal(size=(2, 60)), np.arange(60) % 5
    found = xs.cross_validate(x, y, {"f": xs.per_replication(joined)}, folds=folds)["f"]
    expected = plain.held_out(
        lambda x, y, at: np.interp(at, np.sort(x), y[x.argsort()]), x, y, folds
    )
    assert_allclose(found.predictions[0], expected)
    with pytest.raises(xs.InputError, match=r"'f'.*ZeroDivisionError"):
        xs.cross_validate(x, y, {"f": xs.per_replication(lambda x, y, grid: 1 / 0)})
