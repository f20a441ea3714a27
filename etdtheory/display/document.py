"""What a view says, apart from how it is shown: a list of blocks.

Every string is plain text. Nothing in it is markup, and each renderer escapes it for its medium,
so a view may put users' names anywhere.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from etdtheory.answer import Answer

Tone = Literal["plain", "good", "bad", "unsure", "quiet"]


@dataclass(frozen=True)
class Text:
    """Words with a tone."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Math:
    """A cell or name that can be typeset. `latex` is trusted, and so is never users' text."""

    text: str
    latex: str | None = None


Cell = str | Text | Math


class Headline(Text):
    """The verdict, which comes first."""


class Heading(Text):
    """The title of what follows."""


class Paragraph(Text):
    """Running text."""


class Pointer(Paragraph):
    """Which option or command prints more. A report stands alone, and leaves it out."""


@dataclass(frozen=True)
class Table:
    """Rows of cells. With no header, it is a list of labels and what they label."""

    rows: Sequence[Sequence[Cell]]
    header: Sequence[Cell] | None = None
    right: Collection[int] = ()
    """The columns that hold numbers, and are aligned to the right."""


@dataclass(frozen=True)
class Matrix:
    """`name = entries`. A vector is a matrix with one column."""

    name: str | Math
    entries: Sequence[Sequence[str | Math]]
    meaning: str = ""


Block = Headline | Heading | Paragraph | Table | Matrix
Document = list[Block]

_TONES: dict[str | None, Tone] = {
    **dict.fromkeys(("holds", "agrees", "supported", "yes"), "good"),
    **dict.fromkeys(("fails", "disagrees", "contradicted", "no"), "bad"),
}


def tone_of(verdict: str) -> Tone:
    """Good for "holds" or "agrees", bad for "fails" or "disagrees", and otherwise unsure."""
    return _TONES.get(verdict, "unsure")


def answer(found: Answer) -> Text:
    word = found.name.lower()
    return Text(word, tone_of(word))


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else cell.text
