"""The template of a case study: a module with `def study() -> Study`."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from etdtheory.display.figures import style

STUDIES = (
    "two_states",
    "baird",
    "radius",
    "stepsizes",
    "truncation",
    "interest",
    "kolter",
    "real_tasks",
    "mountain_car",
    "collision",
)

SUTTON_MAHMOOD_WHITE = "Sutton, Mahmood and White, arXiv 1503.04269"
BY_HAND = "derived by hand"


@dataclass(frozen=True)
class Comparison:
    """A value that the toolkit computes, beside the one that a source gives."""

    what: str
    computed: ArrayLike
    expected: ArrayLike
    source: str
    tolerance: float = 1e-9

    @property
    def agrees(self) -> bool:
        return bool((np.abs(np.subtract(self.computed, self.expected)) <= self.tolerance).all())


@dataclass(frozen=True)
class Study:
    question: str
    panels: Sequence[Axes]
    answer: Sequence[str]
    """Paragraphs of Markdown."""
    comparisons: Sequence[Comparison]


def new_panels(columns: int, rows: int = 1, height: float = 3.8) -> list[Axes]:
    return style.panels(style.blank((4.3 * columns, height * rows)), columns, rows)


def run(name: str) -> Study:
    return import_module(f"casestudies.{name}").study()
