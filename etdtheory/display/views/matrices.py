"""P^λ, r^λ, M̄, C, b and the rest, themselves."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from etdtheory.algebra.arithmetic import Array
from etdtheory.algorithms import Algorithm
from etdtheory.display.document import Document, Math, Matrix, Paragraph, Pointer
from etdtheory.display.views.context import entries, error_bounds, remarks, title
from etdtheory.formatting import listed, numbers
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis, Matrices

MOST_SHOWN = 16
_CORNER = 6


class Named(NamedTuple):
    """How one of the model's arrays is shown."""

    symbol: Math
    meaning: str
    otherwise: str = ""
    """What to say in place of `meaning` if the algorithm's weights are not the paper's."""

    def explained(self, algorithm: Algorithm) -> str:
        return self.meaning if algorithm.uses_ratios else self.otherwise or self.meaning


OBJECTS = {
    "P_lambda": Named(
        Math("P^λ", r"P^{\lambda}"),
        "where the λ-return bootstraps, discounted (2.7)",
        "the matrix with which C = −ΦᵀM̄(I − P^λ)Φ",
    ),
    "r_lambda": Named(
        Math("r^λ", r"r^{\lambda}"), "the reward gathered until then (2.7)", "b is ΦᵀM̄ times this"
    ),
    "stationary": Named(Math("d", "d"), "the behavior policy's share of visits"),
    "emphasis": Named(
        Math("m", "m"), "the emphasis, which is the diagonal of M̄ (2.9)", "the diagonal of M̄"
    ),
    "values": Named(Math("v", "v"), "the target policy's true values"),
    "C": Named(Math("C", "C"), "the mean update is Cθ + b (2.10)", "the mean update is Cθ + b"),
    "b": Named(Math("b", "b"), "the mean update at θ = 0 (2.10)", "the mean update at θ = 0"),
    "theta": Named(
        Math("θ*", r"\theta^{*}"), "the shortest solution of Cθ + b = 0", "a solution of Cθ + b = 0"
    ),
}


def describe(result: Matrices) -> Document:
    analysis = result.analysis
    order = order_of_states(analysis.problem)
    return [title(analysis), order, *arrays(analysis, OBJECTS), *remarks(analysis)]


def order_of_states(problem: Problem) -> Paragraph:
    return Paragraph(f"States, in order: {listed(problem.states, MOST_SHOWN)}.")


def missing(symbol: Math) -> Paragraph:
    return Paragraph(f"There is no {symbol.text}, or it is undecided.", "unsure")


def arrays(analysis: Analysis, names: Iterable[str]) -> Document:
    """The named arrays, how far to trust their digits, and the command that has all of them."""
    document: Document = []
    for name in names:
        symbol, meaning = OBJECTS[name].symbol, OBJECTS[name].explained(analysis.algorithm)
        if (array := analysis.array(name)) is None:
            document.append(missing(symbol))
        else:
            document.append(shown(analysis, symbol, meaning, array))
    trust = error_bounds(analysis)
    if analysis.arithmetic == "exact":
        trust = "Fractions are exact, and decimals are long fractions rounded."
    in_full = "`etdtheory matrices --json` gives every entry."
    return [*document, Paragraph(trust, "quiet"), Pointer(in_full, "quiet")]


def shown(analysis: Analysis, symbol: Math, meaning: str, array: Array) -> Matrix:
    """One array, or its corner if it is large."""
    if max(array.shape) <= MOST_SHOWN:
        return Matrix(symbol, _cells(entries(analysis, array)), meaning)
    meaning += f"; {' × '.join(map(str, array.shape))}, cut short"
    corner = array[(slice(_CORNER + 1),) * len(array.shape)]
    return Matrix(symbol, _cut(_cells(entries(analysis, corner))), meaning)


def _cells(values: np.ndarray) -> list[list[str]]:
    return np.reshape(numbers(values.flat), (len(values), -1)).tolist()


def _cut(rows: list[list[str]]) -> list[list[str | Math]]:
    across, down = Math("…", r"\cdots"), Math("⋮", r"\vdots")
    cut: list[list[str | Math]] = [
        [*row[:_CORNER], across] if len(row) > _CORNER else [*row] for row in rows[:_CORNER]
    ]
    return [*cut, [down] * len(cut[0])] if len(rows) > _CORNER else cut
