"""Whatever users call their states, every medium shows the name and does nothing else with it."""

import io
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from rich.console import Console

from etdtheory.display import hypertext, latex, terminal
from etdtheory.display.document import Heading, Headline, Math, Matrix, Paragraph, Table, Text

NAMES = [
    "[bold red]x[/] [/oops] :smile:",
    "<script>alert(1)</script> & <b>",
    r"\input{missing} $x_1^2$ 50% #1 ~ ^^5c }",
    "état 状态 θ₀ 🙂 ＼ ％",
]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")


def everywhere(name):
    table = Table([[name, Text(name, "bad")]], header=[name, Math(name)])
    return [Headline(name), Heading(name), Paragraph(name), table, Matrix(name, [[name]], name)]


def compile_latex(source, folder):
    (folder / "page.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize("name", NAMES)
def test_the_terminal_prints_names_as_they_are(name):
    assert terminal.render([Headline(name), Table([[name]])]) == f"{name}\n\n  {name}"


def test_control_codes_are_written_out():
    text = terminal.render(everywhere("a\x1b[2J\x07\r\x9b\u202e\ud800"))
    assert text.count(r"a\x1b[2J\x07\r\x9b\u202e\ud800") == 10
    assert all(line.isprintable() for line in text.splitlines())


def test_greek_is_spelt_out_before_columns_are_aligned():
    screen = Console(file=io.TextIOWrapper(io.BytesIO(), "ascii"))
    text = terminal.render([Table([["θ₀ ≥ λ", "a"], ["é", "b"]])], screen)
    assert text.splitlines() == ["  theta0 >= lambda  a", "  e                 b"]


def test_a_wide_matrix_comes_in_bands_and_loses_nothing():
    row = [f"{k}/99991" for k in range(10001, 10017)]
    text = terminal.render([Matrix("C", [row])])
    assert max(map(len, text.splitlines())) <= terminal.WIDTH
    assert [word for word in text.split() if "/" in word] == row


@pytest.mark.parametrize("name", NAMES)
def test_html_holds_names_as_text(name):
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(hypertext.render(everywhere(name)))
    assert "".join(texts).count(name) == 10


@needs_latex
def test_latex_compiles_whatever_the_names(tmp_path):
    blocks = [block for name in [*NAMES, "a\x00\n\nb"] for block in everywhere(name)]
    source = latex.render([*blocks, Matrix("C", [["-17/5", "1e-20"] * 8] * 2)])
    assert r"\input" not in source
    assert r"-\frac{17}{5} & 1 \times 10^{-20}" in source
    compile_latex(source, tmp_path)
