import json
import shlex

import pytest

import etdtheory as etd
from etdtheory.display.report import page as report_page
from tests.cli.running import run

NAME = '<img src=x onerror="document.title=1"> $a^$ {{ 7*7 }}'
CHAIN = [["1/2", "1/2"], ["1/4", "3/4"]]
KEYS = {"name": NAME, "description": NAME, "states": [NAME, "</table>"], "R": [1, 0], "gamma": 0.5}
KEYS |= {"target_chain": CHAIN, "behavior_chain": CHAIN, "features": "tabular"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "mine.json").write_text(json.dumps(KEYS))
    arguments = ["verify", str(folder / "mine.json"), "--report", str(folder / "report.html")]
    outcome = run(*arguments)
    assert outcome.status == 0
    return folder / "report.html", arguments, outcome


def test_the_page_stands_alone_and_keeps_names_as_text(written, page):
    path, arguments, outcome = written
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert errors == []

    assert page.title() == f"{NAME}, ETD(λ): agrees"
    assert outcome.words.startswith(page.locator(".headline").inner_text())
    assert page.get_by_role("cell", name="</table>", exact=True).count() == 1
    assert page.locator(".matrix").count() == 8
    assert shlex.split(page.locator("pre").first.inner_text()) == ["etdtheory", *arguments]
    widths = page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert len(widths) == 8
    assert min(widths) > 200

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_failed_assumption_still_gets_a_page():
    html = report_page(etd.verify(etd.load("two-state", gamma=1)))
    assert "never leaves {second}" in html
    assert html.count("<img") == 2  # The graph and d are all that exist.


def test_a_bad_name_is_refused_before_the_runs(tmp_path):
    outcome = run("verify", "five-state", "--report", tmp_path / "report.pdf")
    assert (outcome.status, outcome.out) == (2, "")
    assert ".html" in outcome.err


def test_a_notebook_gets_tables_and_typeset_matrices(page):
    """Two-state's C was computed in exact arithmetic."""
    analysis = etd.analyze(etd.load("two-state"))
    page.set_content(analysis._repr_html_() + analysis.matrices()._repr_html_())
    assert page.get_by_role("cell", name="holds", exact=True).count() == 4
    top, bottom = page.locator(".matrix").nth(5).locator(".fraction span").all()
    assert (top.inner_text(), bottom.inner_text()) == ("17", "5")
    assert top.bounding_box()["y"] < bottom.bounding_box()["y"]
