"""A document as a fragment of HTML, which needs no script and no network."""

import re
from collections.abc import Sequence
from html import escape
from itertools import zip_longest

from etdtheory.display.characters import visible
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
    Text,
    text_of,
)

# Jupyter stripes and right-aligns every table, unless told otherwise with !important.
STYLE = """
.etd { line-height: 1.45; max-width: 60rem; overflow-wrap: anywhere }
.etd p { margin: .35em 0 }
.etd .headline { font-size: 1.2em; font-weight: 600 }
.etd .heading { font-size: 1em; font-weight: 600; margin: 1.1em 0 .25em }
.etd .good { color: #00845f } .etd .bad { color: #c84e00 } .etd .unsure { color: #a87400 }
.etd .quiet { opacity: .7 }
.etd .scroll { overflow-x: auto; max-width: 100% }
.etd table { border-collapse: collapse; margin: .4em 0; font-size: 1em; table-layout: auto }
.etd table tr td, .etd table tr th {
  padding: .12em 1.2em .12em 0; text-align: left !important; vertical-align: baseline;
  border: none; overflow-wrap: normal; font-variant-numeric: tabular-nums }
.etd table tbody tr { background: none !important }
.etd table tr th { font-weight: 500; opacity: .7; border-bottom: 1px solid #8886 }
.etd table tr .right { text-align: right !important }
.etd table tr td.right { white-space: nowrap }
.etd table tr > :last-child { padding-right: 0 }
.etd .matrix { display: inline-block; vertical-align: top; margin: .6em 2.5em .6em 0 }
.etd .matrix.wide { display: block; margin-right: 0 }
.etd .equation { display: flex; align-items: center; gap: .5em; white-space: nowrap }
.etd .entries { border: solid; border-width: 0 1.5px; border-radius: .6em; padding: 0 .3em }
.etd .entries { display: flex; flex-wrap: wrap; row-gap: .8em }
.etd .entries table { margin: 0; break-inside: avoid }
.etd .entries table tr th { padding: 0; text-align: center !important; font-size: .75em }
.etd .stacked .entries td { height: 2.2em }
.etd .entries table tr td { padding: .2em .5em; text-align: center !important;
  vertical-align: middle }
.etd .fraction { display: inline-flex; flex-direction: column; vertical-align: middle;
  line-height: 1.15; font-size: .9em }
.etd .fraction > :first-child { border-bottom: 1px solid }
.etd .heading, .etd .headline, .etd .matrix p { break-after: avoid }
.etd .scroll { break-inside: avoid }
.etd code { display: inline-block }
@media print { .etd .scroll { overflow: visible } .etd .entries { font-size: .85em } }
@media screen and (max-width: 44rem) {
  .etd .matrix { margin-right: 1em }
  .etd .entries { font-size: .85em }
  .etd table.wide thead { display: none }
  .etd table.wide, .etd table.wide tbody { display: block }
  .etd table.wide tr { display: flex; flex-wrap: wrap; padding: .3em 0;
    border-top: 1px solid #8884 }
  .etd table.wide tr td { text-align: left !important; white-space: normal }
  .etd table.wide td:first-child { font-weight: 600 }
  .etd table.wide td:empty { display: none }
  .etd table.wide td[data-label]::before { content: attr(data-label) " "; opacity: .6 }
}
"""
_PHONE = 34
"""About how many characters fit across a phone, beside a matrix's name or a table's gaps."""
_LONG_WORD = re.compile(r"(\S{16})(?=\S{4})")
# Only our own commands and keys are set as code, so that backticks in users' names stay. A test
# holds this to every backtick in the views.
_CODE = re.compile(
    r"`((?:etdtheory|python|check|scan) [^`]+|end|follow_on|eligibility|conditions"
    r"|(?:start|terminal|unreached)(?: = [^`]+)?)`"
)
_FRACTION = re.compile(r"(-?)(\d+)/(\d+)")
_NEGATIVE = re.compile(r"-[\d.e-]+")


def render(document: Document) -> str:
    # The last two classes tell MathJax, in notebooks, that a $ in a name starts no formula.
    return (
        f'<div class="etd tex2jax_ignore mathjax_ignore"><style>{STYLE}</style>\n'
        + "\n".join(map(_block, document))
        + "</div>"
    )


def as_text(text: str) -> str:
    """For a place on a page that takes no markup: without the backticks around our own words."""
    return _CODE.sub(r"\1", visible(text))


def _block(block: Block) -> str:
    match block:
        case Headline(text, tone):
            return f'<p class="headline {tone}">{_cell(text)}</p>'
        case Heading(text):
            return f'<h3 class="heading">{_cell(text)}</h3>'
        case Paragraph(text, tone):
            return f'<p class="{tone}">{_cell(text)}</p>'
        case Table():
            return _table(block)
        case Matrix():
            return _matrix(block)


def _table(table: Table) -> str:
    """On a phone, each row of a table that is too wide wraps, with a label on each cell."""
    columns = zip_longest(table.header or (), *table.rows, fillvalue="")
    least = sum(_least_width(column, k in table.right) for k, column in enumerate(columns))
    head = f"<thead>{_row(table, table.header, 'th')}</thead>" if table.header else ""
    body = "".join(_row(table, row, "td") for row in table.rows)
    start = '<table class="wide">' if least > _PHONE + 4 else "<table>"
    return f'<div class="scroll">{start}{head}<tbody>{body}</tbody></table></div>'


def _least_width(column: Sequence[Cell], of_numbers: bool) -> int:
    """The characters that a column needs to be read with ease, with the gap after it."""
    head, *texts = map(text_of, column)
    longest = max(map(len, texts), default=0)
    words = " ".join([head, *texts]).split()
    return max([longest if of_numbers else min(longest, 16), *map(len, words)]) + 2


def _row(table: Table, cells: Sequence[Cell], tag: str) -> str:
    parts = []
    for k, cell in enumerate(cells):
        attributes = ' class="right"' * (k in table.right)
        if table.header and tag == "td":
            attributes += f' data-label="{escape(visible(text_of(table.header[k])))}"'
        parts.append(f"<{tag}{attributes}>{_cell(cell)}</{tag}>")
    return f"<tr>{''.join(parts)}</tr>"


def _matrix(matrix: Matrix) -> str:
    """A wide matrix is made of groups of numbered columns, which wrap where the page ends."""
    rows, count = matrix.entries, len(matrix.entries[0])
    texts = [text_of(entry) for row in rows for entry in row]
    widest = max(len(part) for text in texts for part in text.split("/"))
    step = max(_PHONE // (widest + 2), 1)
    groups = []
    for first in range(0, count, step):
        places = range(first, min(first + step, count))
        head = "".join(f"<th>{'col. ' * (k == first)}{k + 1}</th>" for k in places)
        body = "".join(f"<tr>{''.join(_entry(row[k]) for k in places)}</tr>" for row in rows)
        groups.append(f"<table>{f'<tr>{head}</tr>' * (count > step)}{body}</table>")
    # Rows are given one height where there are fractions, so that the groups line up.
    kind = " wide" + " stacked" * any(map(_FRACTION.fullmatch, texts)) if count > step else ""
    return (
        f'<div class="matrix scroll{kind}"><p class="quiet">{_cell(matrix.meaning)}</p>'
        f'<div class="equation"><span>{_cell(matrix.name)} =</span>'
        f'<div class="entries">{"".join(groups)}</div></div></div>'
    )


def _cell(cell: Cell) -> str:
    if isinstance(cell, Math):
        return escape(visible(cell.text)).replace("^λ", "<sup>λ</sup>")
    text = visible(text_of(cell))
    # No sentence of ours is code alone, so such a cell is a name.
    parts = map(_breakable, [text] if _CODE.fullmatch(text) else _CODE.split(text))
    text = "".join(f"<code>{part}</code>" if k % 2 else part for k, part in enumerate(parts))
    return f'<span class="{cell.tone}">{text}</span>' if isinstance(cell, Text) else text


def _breakable(text: str) -> str:
    """Escaped, and with places at which a very long word may be broken."""
    return "<wbr>".join(map(escape, _LONG_WORD.sub("\\1\n", text).split("\n")))


def _entry(entry: str | Math) -> str:
    if isinstance(entry, str) and (parts := _FRACTION.fullmatch(entry)):
        sign, top, bottom = parts.groups()
        stack = f'<span class="fraction"><span>{top}</span><span>{bottom}</span></span>'
        return f"<td>{sign and '− '}{stack}</td>"
    if isinstance(entry, str) and _NEGATIVE.fullmatch(entry):
        entry = entry.replace("-", "−")
    return f"<td>{_cell(entry)}</td>"
