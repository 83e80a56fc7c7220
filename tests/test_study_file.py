import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import xsmooth as xs
from study_fuzzing import FILE, damaged_file, random_formula
from study_helpers import command
from xsmooth.files.study_file import parse_study
from xsmooth.studies.data.formula import FUNCTIONS, Formula

X = np.linspace(0.1, 0.9, 9)
seeded = settings(max_examples=150, deadline=None, derandomize=True)


def test_formulas_equal_numpy(backend):
    cases = {f"{name}(x)": getattr(np, name)(X) for name in FUNCTIONS[:-2]} | {
        "-x^2 + 2^-x / 4": -(X**2) + 2**-X / 4,
        "max(x, 0.5) - min(pi, e)": np.maximum(X, 0.5) - np.e,
        "m4 + 2*m3": stats.norm(0.5, 0.1).pdf(X) + 2 * X * (1 - X),
        " (x - 1)**3\n": (X - 1) ** 3,
        "9**9**9": np.full(9, np.inf),
        "(x > 0.45) + 2*(0.15 <= x < 0.65) - (x != x)": (X > 0.45) + 2 * (abs(X - 0.4) < 0.25),
        "(log(x - 0.45) < 0) + (x1 == x)": np.where(X > 0.45, 2, np.nan),
    }
    with backend.scope():
        for text, expected in cases.items():
            found = backend.to_host(Formula(text)(backend.to_device(X)))
            np.testing.assert_allclose(found, expected, rtol=1e-13, err_msg=text)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_derivatives_of_formulas_equal_autograd(order):
    torch = pytest.importorskip("torch")
    cases = {f"{name}(x^2)": lambda x, f=name: getattr(torch, f)(x**2) for name in FUNCTIONS[:-2]}
    cases["x^x / (2 - x) + -x*3^x"] = lambda x: x**x / (2 - x) - x * 3**x
    cases["min(x^3, 0.1) + max(0.2, +x^4)"] = lambda x: (x**3).clip(max=0.1) + (x**4).clip(min=0.2)
    for text, function in cases.items():
        x = torch.tensor(X, requires_grad=True)
        values = function(x) + torch.exp(x)
        for _ in range(order):
            (values,) = torch.autograd.grad(values.sum(), x, create_graph=True)
        found = Formula(f"{text} + exp(x)")(X, derivative=order)
        np.testing.assert_allclose(found, values.detach(), rtol=1e-11, err_msg=text)
    assert Formula("x^2")(np.zeros(1), derivative=order) == [0, 2, 0][order - 1]


def test_a_list_in_a_file_is_a_sweep():
    estimators = parse_study(FILE.replace(b"k = 5", b"k = [3, 5]\nstandardize = true")).estimators
    assert estimators["near(k=3)"] == xs.Neighbors(3, standardize=True)
    assert list(estimators)[1:3] == ["near(k=3)", "near(k=5)"]


def _grown(parts):
    def joined(left, sign, right):
        operation = {"+": np.add, "-": np.subtract, "*": np.multiply}[sign]
        return f"({left[0]}) {sign} ({right[0]})", operation(left[1], right[1])

    sine = parts.map(lambda part: (f"sin({part[0]})", np.sin(part[1])))
    return sine | st.builds(joined, parts, st.sampled_from("+-*"), parts)


@seeded
@given(
    st.recursive(
        st.just(("x", X)) | st.floats(-9, 9).map(lambda v: (repr(v), v)), _grown, max_leaves=12
    )
)
def test_any_built_formula_has_its_value(case):
    np.testing.assert_allclose(Formula(case[0])(X), case[1], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd()", "cannot hold"),
        ("x.real", "only numbers"),
        ("np.sin(x)", "plain names"),
        ("x if x else 1", "only numbers"),
        ("True", "only numbers"),
        ("exit()", "Unknown name 'exit'"),
        ("sinn(x)", "Did you mean 'sin'"),
        ("sin(x, x)", r"as in sin\(x\)"),
        ("m1(x)", "takes no arguments"),
        ("x = 1", "cannot be read"),
        ("x << 1", "only numbers"),
        ("0 < (x < 1) < 2", "Split it up"),
        ("sum(mean(x))", "one another"),
        ("2x", r"2\*x"),
        ("x+" * 600 + "x", "1,000 characters"),
        ("-" * 60 + "x", "nest 50"),
        ("9" * 400, "above 1e308"),
    ],
)
def test_only_arithmetic_is_accepted(text, message):
    with pytest.raises(xs.InputError, match=message):
        Formula(text)


@seeded
@given(st.text(max_size=30), st.binary(max_size=60))
def test_any_text_gives_a_result_or_a_refusal(text, content):
    with suppress(xs.InputError), np.errstate(all="ignore"):
        assert Formula(text)(X).shape == X.shape
    with pytest.raises(xs.InputError):
        parse_study(content)


def test_fuzzing_gives_results_or_refusals():
    source, studies, formulas = random.Random(0), [], []
    for _ in range(1500):
        with suppress(xs.InputError):
            studies.append(parse_study(damaged_file(source)))
        with suppress(xs.InputError), np.errstate(all="ignore"):
            formulas.append(Formula(random_formula(source))(X))
    assert 20 < len(studies) < 1000
    assert 20 < len(formulas) < 1000


@pytest.mark.parametrize("saved", [FILE, b"\xef\xbb\xbf" + FILE.replace(b"\n", b"\r\n")])
def test_a_file_gives_its_study(saved):
    study = parse_study(saved)
    assert (study.n, study.sigma, study.seed) == ((100, 400), (0.2,), 1)
    assert study.estimators["LL"] == xs.LocalPolynomial(bandwidth="rsw", method="binned", bins=401)
    assert study.estimators["near"] == xs.Neighbors(k=5)


def test_the_example_is_a_study():
    assert (
        len(xs.read_study(Path(__file__).parents[1] / "examples/bandwidth-rules.toml").scenarios)
        == 6
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"replications", b"replicates", "unknown key 'replicates'. Did you mean 'replications'"),
        (b"degree", b"degre", r"\[estimators.LL\]: unknown key 'degre'. Did you mean 'degree'"),
        (b'"rsw"', b'"rws"', r"\[estimators.LL\].*Did you mean 'rsw'"),
        (b'"neighbors"', b'"neighbours"', r"\[estimators.near\].*Did you mean 'neighbors'"),
        (b'type = "neighbors"', b"", 'Set type = "neighbors"'),
        (b"k = 5", b"noise = 5", "Move it above"),
        (b"k = 5", b"k = {a = 3}", "a list of them to sweep"),
        (b'"m1"', b'"m5"', r"functions\['m5'\]: Unknown name"),
        (b"seed = 1", b"seed = ", "line 1"),
        (b"seed", b"\xff", "UTF-8"),
        (b"seed", b"a." * 5000, "in lines of up to"),
    ],
)
def test_a_mistake_is_placed_and_named(old, new, message):
    with pytest.raises(xs.InputError, match=message):
        parse_study(FILE.replace(old, new))


def test_the_command_shows_a_mistake_without_a_traceback(tmp_path):
    (tmp_path / "study.toml").write_bytes(FILE.replace(b"sigma", b"sigam"))
    finished = command("simulate", "study.toml", "--out", "out", cwd=tmp_path)
    assert finished.returncode == 1
    assert finished.stderr.startswith(
        "Error: study.toml: unknown key 'sigam'. Did you mean 'sigma'?"
    )
    assert not (tmp_path / "out").exists()
