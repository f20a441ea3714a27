import ast
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.display import hypertext
from etdtheory.display.document import Matrix, Paragraph, Table
from etdtheory.display.figures import style
from etdtheory.display.report import attachment
from etdtheory.display.report import page as report_page
from etdtheory.display.report.pictures import pictures_of
from etdtheory.display.views.problem import as_read
from etdtheory.simulator import Variant
from tests.cli.running import run

NAME = '<img src=x onerror="document.title=1"> $a^$ {{ 7*7 }}'
CHAIN = [["1/2", "1/2"], ["1/4", "3/4"]]
KEYS = {"name": NAME, "description": NAME, "states": [NAME, "</table>"], "R": [1, 0], "gamma": 0.5}
KEYS |= {"target_chain": CHAIN, "behavior_chain": CHAIN, "features": "tabular"}
CUT_OFF = """[...document.querySelectorAll('html, .scroll')]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "mine.json").write_text(json.dumps(KEYS))
    arguments = ["verify", str(folder / "mine.json"), "--report", str(folder / "report.html")]
    arguments += ["--set", "lambda=0.25"]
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
    assert page.get_by_role("cell", name="</table>", exact=True).count() == 2
    assert page.locator(".matrix").count() == 8
    assert shlex.split(page.locator("pre").first.inner_text()) == ["etdtheory", *arguments]
    widths = page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert len(widths) == 8
    assert min(widths) > 200

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(CUT_OFF) == []


def test_the_page_opens_with_the_problem_and_gives_its_file(written, page, tmp_path):
    page.goto(written[0].as_uri())
    assert page.locator("h2").first.inner_text() == "The problem, as it was read"
    rows = page.locator("tr").all_inner_texts()
    assert {"discount γ\t0.5", "trace decay λ\t0.25", "changed by --set\tlambda=0.25"} <= set(rows)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    assert etd.load(path) == etd.Problem.from_keys(KEYS, {"lambda": 0.25})
    assert "`" not in page.inner_text("body")


def random_problem(N, kind=float):
    rng = np.random.default_rng(0)
    keys = {"target": "uniform", "behavior": "uniform", "features": rng.normal(size=(N, 3))}
    P = rng.dirichlet(np.ones(N), (N, 2)).astype(kind)
    return etd.Problem.from_arrays(P, rng.normal(size=N), gamma=0.9, **keys)


def from_csv(folder):
    (folder / "moves.csv").write_text("from,to,reward\nup,down,1\ndown,up,0\n")
    return etd.load(folder / "moves.csv", gamma="1/3")


def frozen_lake(_=None):
    pytest.importorskip("gymnasium")
    return etd.load("gym:FrozenLake-v1", gamma=0.9)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda _: etd.load("kolter", {"p": 0.4}), "problem.toml"),
        (lambda _: etd.load("boyan").action_values(), "problem.toml"),
        (lambda _: random_problem(4, np.float32), "problem.toml"),
        (lambda _: random_problem(130), "problem.npz"),
        (from_csv, "problem.toml"),
        (frozen_lake, "problem.toml"),
    ],
)
def test_the_file_loads_back_as_the_same_problem(make, name, tmp_path):
    file = attachment.attach(problem := make(tmp_path))
    assert file.name == name
    (tmp_path / name).write_bytes(file.content)
    assert etd.load(tmp_path / name) == problem


def test_a_problem_past_the_size_limit_is_left_out_in_words(monkeypatch):
    monkeypatch.setattr(attachment, "MOST_MEGABYTES", 0)
    html = report_page(etd.verify(etd.load("two-state", gamma=1)))
    assert "not inside this page" in html and "<a download" not in html


def tables(problem, algorithm="etd"):
    document = as_read(problem, etd.analyze(problem, algorithm).algorithm, Variant(), ())
    summary, by_state = (block for block in document if isinstance(block, Table))
    return dict(summary.rows), by_state


def test_a_small_problem_is_given_in_full():
    """Baird's, as in Example 11.1 of Sutton and Barto."""
    summary, by_state = tables(etd.load("baird", interest=[0, 1, 1, 1, 1, 1, 2]), "td")
    assert summary["initial θ₀"] == "(1, 1, 1, 1, 1, 1, 10, 1)"
    assert summary["interest i"] == "from 0 to 2, which this algorithm does not use"
    last = ("7", "2", "solid (1)", "dashed (6/7), solid (1/7)", "(0, 0, 0, 0, 0, 0, 1, 2)")
    assert (len(by_state.rows), by_state.rows[-1]) == (7, last)


def test_a_large_problem_is_summarised():
    summary, by_state = tables(random_problem(40))
    assert (summary["states"], len(by_state.rows)) == ("40", 5)


def test_no_finding_points_to_json(monkeypatch):
    """At this size, the terminal leaves the states and the matrices to --json."""
    monkeypatch.setattr("etdtheory.display.report.pictures_of", lambda _: [])
    result = etd.verify(random_problem(40), budget=1e4)
    assert "--json" in str(result.theory)
    assert "json" not in report_page(result).split("data:")[-1].partition(">")[2].lower()


@pytest.fixture
def unexplained(monkeypatch):
    """The labels that have no sentence, in figures that are drawn but not rendered."""
    found = []
    monkeypatch.setattr(
        style,
        "embedded",
        lambda ax: found.extend(k for k, x in style.meanings(ax).items() if not x),
    )
    return found


@pytest.mark.parametrize(
    ("problem", "changes", "options"),
    [
        ("five-state", {}, {"radius": 2, "truncate": "trace", "K": 2, "expect": [1, 0, 0]}),
        ("two-state", {}, {}),
        ("two-state", {"gamma": 1}, {}),
    ],
)
def test_every_mark_is_explained(problem, changes, options, unexplained):
    assert list(pictures_of(etd.verify(etd.load(problem, **changes), budget=2e5, **options)))
    assert unexplained == []


def test_captions_follow_what_is_drawn(unexplained):
    """TD(λ) has no F to draw, and on Baird's problem its runs end on the ball, far from θ* = 0."""
    result = etd.verify(etd.load("baird"), algorithm="td", budget=2e5)
    text = " ".join(" ".join([each.subject, *each.key]) for each in pictures_of(result))
    assert "projected onto a plane" in text and "Every true value is 0" in text
    assert "from the nearest attractor along the runs" in text and "The limit set" not in text
    assert "eligibility trace" in text and "follow-on" not in text and unexplained == []


@pytest.mark.parametrize(("medium", "width"), [("screen", 358), ("print", 672)])
def test_no_column_is_cut_off_on_a_phone_or_on_A4(page, medium, width):
    problem = frozen_lake()
    wide = Matrix("C", [["-1.23457e-10"] * 16] * 16)
    long = Table([["x" * 200, "0.123456", "y" * 80]], ["state", "d", "note"], right=(1,))
    analysis = etd.analyze(problem)
    page.emulate_media(media=medium)
    page.set_viewport_size({"width": width, "height": 800})
    page.set_content(analysis.matrices()._repr_html_() + hypertext.render([wide, long]))
    assert page.evaluate(CUT_OFF) == []
    assert page.locator(".matrix").nth(5).locator("td").count() == 11 * 11


def test_our_commands_are_set_as_code_and_users_backticks_stay(page):
    page.set_content(hypertext.render([Paragraph("In `<b>my` state`, see `etdtheory noise`.")]))
    assert page.locator("code").all_inner_texts() == ["etdtheory noise"]
    assert page.inner_text("p") == "In `<b>my` state`, see etdtheory noise."
    assert "`end`" in hypertext.render([Table([["`end`"]])])


def test_every_backtick_in_a_view_is_set_as_code():
    for file in Path(hypertext.__file__).with_name("views").glob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                assert "`" not in hypertext.as_text(str(node.value)), file.name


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
