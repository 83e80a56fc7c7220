import os
import shutil
import subprocess
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import xsmooth as xs
from study_helpers import small_study
from xsmooth.reports import small_charts
from xsmooth.reports.charts import COLOURS

TAG = "</td><script>document.title='ran'</script><b id=\"x\">"
MARKS = r"=1+1 | *a* _b_ [c](d) `e` \input{f} $g$ 5% & #h ~^"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)

    def charts(self, title=None):
        """The elements of each SVG picture, or of those with that title."""
        images = [each for tag, each in self.tags if tag == "img" and title in (None, each["alt"])]
        return [
            list(ElementTree.fromstring(b64decode(each["src"].split(",")[1])).iter())
            for each in images
        ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def broken(x, y, grid):
        raise ValueError(TAG)

    estimators = {
        TAG: xs.LocalPolynomial(),
        MARKS: xs.Linear(),
        "never": xs.per_replication(broken),
    }
    study = small_study(
        functions={TAG: "m1"}, estimators=estimators, n=[40, 80], criteria={TAG: "mise"}
    )
    path = tmp_path_factory.mktemp("report")
    xs.simulate(study, path)
    return path


def test_the_page_in_chromium(folder, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        f"--user-data-dir={tmp_path}",
        *["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0),
    ]
    address = (folder / "report.html").as_uri()
    shown = subprocess.run(
        [browser, *flags, "--dump-dom", address], capture_output=True, text=True, timeout=120
    )
    page = Page(shown.stdout)
    assert page.tags, shown.stderr
    assert "Monte Carlo study" in page.texts
    assert {TAG, MARKS, f"ValueError: {TAG}", "Bias", "Variance", "MSE", "Bandwidth"} <= set(
        page.texts
    )
    assert not {"script", "b", "link", "iframe"} & {tag for tag, _ in page.tags}
    places = {"#" + attributes["id"] for _, attributes in page.tags if "id" in attributes}
    links = {
        value for _, each in page.tags for key, value in each.items() if key in ("href", "src")
    }
    assert {each for each in links if not each.startswith("data:image/")} == places
    assert {"#summary", "#differences", "#rates", "#curves", "#bandwidths", "#failures"} <= places
    for title, colours in {"MSE": COLOURS[:2], TAG: COLOURS[:2], "Bandwidth": COLOURS[:1]}.items():
        styles = " ".join(each.get("style", "") for each in page.charts(title)[0]).upper()
        assert all(f"STROKE: {colour}" in styles for colour in colours)


def test_names_stay_text_in_every_export(folder):
    markdown = MarkdownIt().enable("table").render((folder / "tables/summary.md").read_text())
    assert {TAG, MARKS} <= set(Page(markdown).texts)
    assert "'" + MARKS in set(pd.read_csv(folder / "summary.csv")["estimator"])
    latex = (folder / "tables/summary.tex").read_text()
    assert (
        r"\textbackslash{}input\{f\} \$g\$ 5\% \& \#h \textasciitilde{}\textasciicircum{}" in latex
    )
    assert {line.count(" & ") for line in latex.splitlines() if line.endswith("\\\\")} == {5}


@pytest.mark.parametrize(
    "changes", [{"sigma": 0, "functions": ["x"]}, {"functions": ["1e9"], "criteria": ["l1"]}]
)
def test_degenerate_results_still_get_a_page(tmp_path, changes):
    xs.simulate(small_study(n=[20, 40], **changes), tmp_path)
    charts = Page((tmp_path / "report.html").read_text()).charts()
    assert len(charts) >= 10
    assert not any("nan" in each.get("d", "") for chart in charts for each in chart)


def test_a_small_chart_puts_each_value_at_its_tick():
    grid, values = np.array([0.0, 1, 2, 3, 4]), np.array([[1.0, 10, np.nan, 100, 1000]])
    chart = list(ElementTree.fromstring(small_charts.curves(grid, values, 0 * values, None)).iter())
    texts = {(each.get("text-anchor"), each.text): each for each in chart}
    (line,) = (each for each in chart if f"stroke: {COLOURS[0]}" in each.get("style", ""))
    runs = [np.array(run.replace("l", " ").split(), int) for run in line.get("d").split("M")[1:]]
    x, y = np.vstack([run.reshape(2, 2).cumsum(axis=0) for run in runs]).T
    np.testing.assert_allclose(x, [int(texts["middle", each].get("x")) for each in "0134"], atol=1)
    labels = [int(texts["end", each].get("y")) for each in ("1", "10", "100", "1000")]
    assert np.ptp(labels - y) <= 1  # A label's baseline is a little below its tick.
    assert y[0] > y[1]
