"""A document as a fragment of HTML, which needs no script and no network."""

import re
from collections.abc import Sequence
from html import escape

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
.etd table tr .right { text-align: right !important; white-space: nowrap }
.etd .matrix { display: inline-block; vertical-align: top; margin: .6em 2.5em .6em 0 }
.etd .equation { display: flex; align-items: center; gap: .5em; white-space: nowrap }
.etd .entries { border: solid; border-width: 0 1.5px; border-radius: .6em; padding: 0 .3em }
.etd .entries table { margin: 0 }
.etd .entries table tr td { padding: .2em .5em; text-align: center !important;
  vertical-align: middle }
.etd .fraction { display: inline-flex; flex-direction: column; vertical-align: middle;
  line-height: 1.15; font-size: .9em }
.etd .fraction > :first-child { border-bottom: 1px solid }
"""
_FRACTION = re.compile(r"(-?)(\d+)/(\d+)")
_NEGATIVE = re.compile(r"-[\d.e-]+")


def render(document: Document) -> str:
    # The last two classes tell MathJax, in notebooks, that a $ in a name starts no formula.
    return (
        f'<div class="etd tex2jax_ignore mathjax_ignore"><style>{STYLE}</style>\n'
        + "\n".join(map(_block, document))
        + "</div>"
    )


def _block(block: Block) -> str:
    match block:
        case Headline(text, tone):
            return f'<p class="headline {tone}">{_cell(text)}</p>'
        case Heading(text):
            return f'<h3 class="heading">{_cell(text)}</h3>'
        case Paragraph(text, tone):
            return f'<p class="{tone}">{_cell(text)}</p>'
        case Table(rows, header):
            head = f"<thead>{_row(block, header, 'th')}</thead>" if header else ""
            body = "".join(_row(block, row, "td") for row in rows)
            return f'<div class="scroll"><table>{head}<tbody>{body}</tbody></table></div>'
        case Matrix(name, entries, meaning):
            body = "".join(f"<tr>{''.join(map(_entry, row))}</tr>" for row in entries)
            return (
                f'<div class="matrix scroll"><p class="quiet">{_cell(meaning)}</p>'
                f'<div class="equation"><span>{_cell(name)} =</span>'
                f'<div class="entries"><table>{body}</table></div></div></div>'
            )


def _row(table: Table, cells: Sequence[Cell], tag: str) -> str:
    starts = (
        f'<{tag} class="right">' if k in table.right else f"<{tag}>" for k in range(len(cells))
    )
    parts = (f"{start}{_cell(cell)}</{tag}>" for start, cell in zip(starts, cells, strict=True))
    return f"<tr>{''.join(parts)}</tr>"


def _cell(cell: Cell) -> str:
    text = escape(visible(text_of(cell)))
    if isinstance(cell, Math):
        return text.replace("^λ", "<sup>λ</sup>")
    return f'<span class="{cell.tone}">{text}</span>' if isinstance(cell, Text) else text


def _entry(entry: str | Math) -> str:
    if isinstance(entry, str) and (parts := _FRACTION.fullmatch(entry)):
        sign, top, bottom = parts.groups()
        stack = f'<span class="fraction"><span>{top}</span><span>{bottom}</span></span>'
        return f"<td>{sign and '− '}{stack}</td>"
    if isinstance(entry, str) and _NEGATIVE.fullmatch(entry):
        entry = entry.replace("-", "−")
    return f"<td>{_cell(entry)}</td>"
