"""The report's figures: those that exist for a verification, each with its caption."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from etdtheory.comparison.verify import Verification
from etdtheory.display.figures import limit, style, verification
from etdtheory.display.figures.graph import graph
from etdtheory.display.figures.noise import tails
from etdtheory.display.figures.states import fits, weights
from etdtheory.display.report import captions
from etdtheory.errors import NoAnswer

_MOST_TAIL_STATES, _MOST_TAIL_FEATURES = 1000, 32
_SIZE = (4.4, 4.7)
_LONG_LABEL = 35

Draw = Callable[[Axes, Any], object]
Explain = Callable[[Verification], str]


@dataclass(frozen=True)
class Picture:
    address: str
    subject: str
    """What the figure shows."""
    key: list[str]
    """A sentence for each kind of mark in it that no earlier figure had."""


def pictures_of(result: Verification) -> Iterator[Picture]:
    said: set[str] = set()
    for draw, drawn, explain in _figures(result):
        ax = style.axes(style.blank(_SIZE))
        with suppress(NoAnswer):  # The findings say why the figure does not exist.
            draw(ax, drawn)
            meanings = style.meanings(ax)
            # In so small a figure, a legend among the curves would cover them.
            columns = 1 if max(map(len, meanings), default=0) > _LONG_LABEL else 2
            style.legend(ax, below=True, columns=columns)
            key = [x for x in dict.fromkeys(meanings.values()) if x and x not in said]
            yield Picture(style.embedded(ax), explain(result), key)
            said.update(key)


def _figures(result: Verification) -> Iterator[tuple[Draw, object, Explain]]:
    theory, finest = result.theory, result.ladder[-1] if result.ladder else None
    if finest is not None and len(finest.averages):
        yield verification.overview, result, captions.portrait
        yield verification.close_up, result, captions.close_up
        if finest.runs is not None:
            yield verification.against_time, result, captions.against_time
            yield verification.against_stepsize, result, captions.against_stepsize
        if verification.has_path_in_K(result):
            yield verification.against_K, result, captions.against_K
    elif result.limit is not None:
        yield lambda ax, found: limit.draw(found, ax), result.limit, captions.portrait
    yield graph, theory, captions.graph
    yield weights, theory, captions.weights
    yield fits, theory, captions.fits
    N, n = theory.problem.n_states, theory.problem.n_features
    if N <= _MOST_TAIL_STATES and n <= _MOST_TAIL_FEATURES and result.limit is not None:
        yield partial(tails, seed=result.seed), theory, captions.tails
