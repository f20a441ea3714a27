"""A document as a LaTeX file that pdfLaTeX compiles with amsmath and graphicx alone."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from etdtheory.display.characters import SPELL, visible
from etdtheory.display.document import (
    Block,
    Cell,
    Document,
    Heading,
    Headline,
    Math,
    Matrix,
    Paragraph,
    Table,
    text_of,
)

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,graphicx}
\setcounter{MaxMatrixCols}{%d}
\newtheorem{proposition}{Proposition}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\renewcommand{\arraystretch}{1.3}
%% Sets a formula, shrunk if it is wider than the text.
\newcommand{\fitted}[1]{\par\nopagebreak\sbox0{$\displaystyle #1$}%%
  \ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\quad\usebox0\fi\par\medskip}
\begin{document}"""
_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "§": r"\S{}", "`": "{`}"},
    **{character: f"${character}$" for character in "<>|"},
    **{character: f"{{{character}}}" for character in "[]*-"},
    **{
        "λ": r"$\lambda$",
        "×": r"$\times$",
        "−": "$-$",
        "…": r"\dots{}",
        "≥": r"$\ge$",
        "≤": r"$\le$",
    },
}
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"
_ROWS_ON_A_PAGE = 30
_FRACTION = re.compile(r"(-?)(\d+)/(\d+)")
_DECIMAL = re.compile(r"(-?[\d.]+)(?:e(-?\d+))?")


def render(document: Document) -> str:
    columns = [len(block.entries[0]) for block in document if isinstance(block, Matrix)]
    return whole_file(*map(_block, document), matrix_columns=max(columns, default=0))


def whole_file(*paragraphs: str, matrix_columns: int = 0) -> str:
    """Put a preamble and an ending around paragraphs of LaTeX."""
    return "\n\n".join([_PREAMBLE % max(10, matrix_columns), *paragraphs, r"\end{document}"])


def escape(text: str) -> str:
    """Any text, as ASCII that prints it and does nothing else."""
    return r"$\bar M$".join("".join(map(_character, part)) for part in visible(text).split("M̄"))


def _character(character: str) -> str:
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1]
        return f"$\\{name.lower() if character.islower() else name.title()}$"
    if character in _ESCAPES:
        return _ESCAPES[character]
    return "".join(_ESCAPES.get(c, c) for c in character.encode("ascii", SPELL).decode())


def _block(block: Block) -> str:
    match block:
        case Headline(text) | Heading(text):
            return rf"\textbf{{{escape(text)}}}"
        case Paragraph(text):
            return escape(text)
        case Table(rows, header, right) if header and right:
            pages = range(0, len(rows), _ROWS_ON_A_PAGE)
            parts = (rows[first : first + _ROWS_ON_A_PAGE] for first in pages)
            return "\n\n".join(_tabular(part, header, right) for part in parts)
        case Table(rows, header):
            # Lines of running text, since a tabular would not wrap a long formula or reason.
            return "\n\n".join(r"\quad ".join(map(_cell, row)) for row in [header or [], *rows])
        case Matrix(name, entries, meaning):
            return f"{escape(meaning)}\n\\fitted{{{formula(name)} = {_matrix(entries)}}}"


def _tabular(rows: Sequence[Sequence[Cell]], header: Sequence[Cell], right: Collection[int]) -> str:
    """A table of numbers, shrunk if it is wider than the text."""

    def line(row: Sequence[Cell]) -> str:
        cells = (f"${formula(x)}$" if k in right else _cell(x) for k, x in enumerate(row))
        return "  " + " & ".join(cells) + r" \\"

    columns = "".join("r" if k in right else "l" for k in range(len(header)))
    titles = "  " + " & ".join(map(_cell, header)) + r" \\"
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", titles, r"\hline", *map(line, rows)]
    return "\n".join([r"\fitted{", *lines, r"\hline", r"\end{tabular}", "}"])


def _matrix(entries: Sequence[Sequence[str | Math]]) -> str:
    if len(entries) == len(entries[0]) == 1:
        return formula(entries[0][0])
    rows = " \\\\\n".join("  " + " & ".join(map(formula, row)) for row in entries)
    return f"\\begin{{bmatrix}}\n{rows}\n\\end{{bmatrix}}"


def _cell(cell: Cell) -> str:
    return f"${cell.latex}$" if isinstance(cell, Math) and cell.latex else escape(text_of(cell))


def formula(cell: Cell) -> str:
    if isinstance(cell, Math) and cell.latex:
        return cell.latex
    text = text_of(cell)
    if text.isascii() and (parts := _FRACTION.fullmatch(text)):
        return r"{}\frac{{{}}}{{{}}}".format(*parts.groups())
    if text.isascii() and (parts := _DECIMAL.fullmatch(text)):
        return parts[1] + (rf" \times 10^{{{parts[2]}}}" if parts[2] else "")
    return rf"\text{{{escape(text)}}}"
