"""A document as lines of text."""

import io
from collections.abc import Iterator

import rich.table
import rich.text
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding

from etdtheory.display.characters import SPELL, visible
from etdtheory.display.document import (
    Block,
    Cell,
    Document,
    Heading,
    Headline,
    Matrix,
    Paragraph,
    Table,
    Text,
    text_of,
)

WIDTH = 100
_STYLES = {"plain": "", "good": "green", "bad": "red", "unsure": "yellow", "quiet": "dim"}


def render(document: Document, screen: Console | None = None) -> str:
    """Plain text, or text in the width, colours and encoding of the screen that will show it."""
    screen = screen or Console(file=io.StringIO(), force_terminal=False, force_jupyter=False)
    screen.width = min(screen.width, WIDTH) if screen.is_terminal else WIDTH
    layout = _Layout(screen.width, screen.encoding)
    with screen.capture() as capture:
        for before, block in zip([None, *document], document, strict=False):
            if before is not None and _parted(before, block):
                screen.line()
            for part in layout.block(block):
                screen.print(part, soft_wrap=isinstance(block, Matrix))
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def _parted(before: Block, block: Block) -> bool:
    """Whether a blank line goes between two blocks."""
    if isinstance(block, Paragraph):
        return not isinstance(before, Headline | Heading | Paragraph)
    return not isinstance(before, Heading)


class _Layout:
    def __init__(self, width: int, encoding: str) -> None:
        self.width, self.encoding = width, encoding

    def spelt(self, cell: Cell) -> str:
        return visible(text_of(cell)).encode(self.encoding, SPELL).decode(self.encoding)

    def text(self, cell: Cell, style: str = "") -> rich.text.Text:
        tone = _STYLES[cell.tone] if isinstance(cell, Text) else ""
        return rich.text.Text(self.spelt(cell), f"{style} {tone}".strip(), overflow="fold")

    def block(self, block: Block) -> Iterator[RenderableType]:
        match block:
            case Headline() | Heading():
                yield self.text(block, "bold")
            case Paragraph():
                yield self.text(block)
            case Table():
                yield Padding(self.table(block), (0, 0, 0, 2), expand=False)
            case Matrix(name, _, meaning):
                yield self.text(name, "bold") + self.text(Text(meaning and f"  {meaning}", "quiet"))
                yield rich.text.Text("\n".join(self.matrix(block)))

    def table(self, block: Table) -> rich.table.Table:
        table = rich.table.Table.grid(padding=(0, 2))
        rows = [[self.text(cell) for cell in row] for row in block.rows]
        if block.header:
            rows.insert(0, [self.text(cell, "dim") for cell in block.header])
        for column in range(max(map(len, rows), default=0)):
            table.add_column(justify="right" if column in block.right else "left", overflow="fold")
        for row in rows:
            table.add_row(*row)
        return table

    def matrix(self, block: Matrix) -> Iterator[str]:
        """A short vector on one line. Otherwise rows, in as many bands of columns as it takes."""
        rows = [[self.spelt(entry) for entry in row] for row in block.entries]
        line = f"  ({', '.join(row[0] for row in rows)})"
        if len(rows) > 1 and len(rows[0]) == 1 and cell_len(line) <= self.width:
            yield line
            return
        widths = [max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True)]
        first = 0
        while first < len(widths):
            last = first + 1
            while last < len(widths) and sum(widths[first : last + 1]) <= self.width:
                last += 1
            if last - first < len(widths):
                yield f"  column {last}:" if last == first + 1 else f"  columns {first + 1}-{last}:"
            # Padding an entry that is wider than the screen would only add blank lines.
            band = [width if width <= self.width else 0 for width in widths[first:last]]
            for row in rows:
                yield "".join(map(str.rjust, [f"  {entry}" for entry in row[first:last]], band))
            first = last
