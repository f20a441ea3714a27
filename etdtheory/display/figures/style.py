"""How every figure looks, and how it is made, labelled and saved.

Style is set on each figure's own artists, so Matplotlib's settings stay as the user left them.
"""

import io
import sys
from base64 import b64encode
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from etdtheory.comparison.illustrations import DIVERGED
from etdtheory.display.characters import visible
from etdtheory.errors import ProblemError
from etdtheory.problem import as_path, write_whole
from etdtheory.problem.messages import unexpected
from etdtheory.result import Place

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY = "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#1A1A1A", "#767676", "#E4E4E4"
COLORS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
PANEL = (4.8, 4.2)
"""The size of one panel, in inches."""

MOST_LABELS = 40
"""In a legend. More would crowd out the axes."""

_UNDATED: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_MEANINGS: WeakKeyDictionary[Axes, dict[str, str]] = WeakKeyDictionary()


def color(index: int) -> str:
    return COLORS[index % len(COLORS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def drawable(values: ArrayLike) -> np.ndarray:
    """The values as floats, with gaps where a run has diverged."""
    values = np.asarray(values, dtype=float)
    return np.where(np.abs(values) < DIVERGED, values, np.nan)


def literal(text: str, most: int = 60) -> str:
    """Users' text for a title, label or tick: on one line, cut short, and never mathtext."""
    text = visible(text)
    text = text if len(text) <= most else text[: most - 1] + "…"
    # A legend leaves out a label that starts with an underscore.
    return ("\N{ZERO WIDTH SPACE}" if text[:1] == "_" else "") + text.replace("$", r"\$")


def state_label(name: str) -> str:
    """A state's name. A long one keeps both its ends, as names often differ only at the last."""
    return literal(name if len(name) <= 15 else f"{name[:7]}…{name[-7:]}")


def titled(name: str, subject: str) -> str:
    """A title that starts with the problem's name, if it has one."""
    return f"{literal(name, 30)}: {subject}" if name else subject[:1].upper() + subject[1:]


def blank(size: tuple[float, float] = PANEL) -> Axes:
    """Axes on a figure that pyplot does not know, and that therefore needs no closing."""
    return Figure(figsize=size, layout="constrained").add_subplot()


def axes(ax: Place = None, size: tuple[float, float] = PANEL) -> Axes:
    """Return styled axes. Where pyplot is in use, it can show new ones.

    Args:
        ax: The axes to style. By default they are new.
        size: The width and height of a new figure, in inches.

    >>> axes(blank()).spines["top"].get_visible()
    False
    """
    if ax is None and {"matplotlib.pyplot", "ipykernel"} & sys.modules.keys():
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    ax = blank(size) if ax is None else _given(ax, 1)[0]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", labelsize=8, color=GREY)
    ax.set_axisbelow(True)
    return ax


def panels(ax: Place, columns: int, rows: int = 1, size: tuple[float, float] = PANEL) -> list[Axes]:
    """Styled panels, row by row: new ones, a list of axes, or the place of one axes divided."""
    if ax is not None and not isinstance(ax, Axes):
        return [axes(each) for each in _given(ax, rows * columns)]
    first = axes(ax, (size[0] * columns, size[1] * rows))
    figure, place = first.figure, first.get_subplotspec()
    if place is None:
        left, bottom, right, top = first.get_position().extents
        grid = figure.add_gridspec(rows, columns, left=left, bottom=bottom, right=right, top=top)
    elif place.get_gridspec().get_geometry() == (1, 1):
        grid = figure.add_gridspec(rows, columns)
    else:
        grid = place.subgridspec(rows, columns)  # type: ignore[assignment]
    first.set_subplotspec(grid[0])
    return [first, *(axes(figure.add_subplot(grid[k])) for k in range(1, rows * columns))]


def _given(ax: Place, count: int) -> list[Axes]:
    """The user's axes, alone or in a list or an array, of which there must be so many."""
    given = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(each, Axes) for each in given):
        raise unexpected("ax", ax, "Matplotlib's axes, or a list of them")
    if len(given) != count:
        raise ProblemError(
            f"ax: got {len(given)} axes, expected one{f' or {count}' * (count > 1)}."
        )
    return given


def label(ax: Axes, title: str | None = None, x: str | None = None, y: str | None = None) -> None:
    """Set a title and axis labels. Pass any users' text in them through `literal`."""
    if title is not None:
        ax.set_title(title, fontsize=10, loc="left")
    if x is not None:
        ax.set_xlabel(x, fontsize=9)
    if y is not None:
        ax.set_ylabel(y, fontsize=9)


def explained(ax: Axes, label: str, meaning: str) -> str:
    """Return a mark's label, and keep a sentence on what the mark means, for a report's caption."""
    _MEANINGS.setdefault(ax, {})[label] = meaning
    return label


def meanings(ax: Axes) -> dict[str, str | None]:
    """The label of each mark that was drawn, with its sentence if it was `explained`."""
    known = _MEANINGS.get(ax, {})
    return {label: known.get(label) for label in ax.get_legend_handles_labels()[1]}


def legend(ax: Axes, below: bool = False, columns: int = 2) -> None:
    """A legend with each label once: in the best free place, or below the axes."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if not entries:
        return
    place: dict[str, Any] = {"framealpha": 0.85, "edgecolor": "none"}
    if below:
        gap = 4.5 + 1.5 * ax.get_xlabel().count("\n") + _slanted_height(ax) / 8
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": gap}
        place |= {"ncols": columns, "frameon": False, "columnspacing": 1.2}
    if len(entries) > MOST_LABELS:
        place |= {"title": f"the first {MOST_LABELS} of {len(entries):,}", "title_fontsize": 8}
    shown = list(entries)[:MOST_LABELS]
    ax.legend([entries[name] for name in shown], shown, fontsize=8, **place)


def _slanted_height(ax: Axes) -> float:
    """How far slanted tick labels reach below the axes, in points."""
    slanted = [tick.label1 for tick in ax.xaxis.majorTicks if tick.label1.get_rotation()]
    pixels = max((text.get_window_extent().height for text in slanted), default=0)
    return 72 * pixels / ax.figure.dpi


def render(figure: Any, kind: str = "png", dpi: int = 200) -> bytes:
    """The figure as a file's bytes, which are the same every time."""
    buffer = io.BytesIO()
    # Journals refuse Type 3 fonts. These two options exist only as settings, which are put back.
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "etdtheory"}):
        figure.savefig(buffer, format=kind, dpi=dpi, metadata=_UNDATED[kind], bbox_inches="tight")
    return buffer.getvalue()


def embedded(ax: Axes) -> str:
    """The whole figure that these axes are in, as an address that holds the image itself."""
    return f"data:image/svg+xml;base64,{b64encode(render(ax.figure, 'svg', dpi=130)).decode()}"


def save(figure: Any, path: str | Path, dpi: int = 200) -> None:
    """Write a figure to a file, whole or not at all.

    Args:
        figure: A Matplotlib figure, such as `result.plot().figure`.
        path: A name that ends in .png, .pdf or .svg.
        dpi: The dots per inch of a PNG.

    >>> save(blank().figure, "empty.svg")
    """
    kind = as_path(path).suffix.lower()[1:]
    if kind not in _UNDATED:
        raise ProblemError(f"{path}: expected a name that ends in .png, .pdf or .svg.")
    write_whole(path, render(figure, kind, dpi))
