"""Whether every path of ẋ = Ax + a settles, also where A is singular, with a witness if not."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from etdtheory.algebra import certificates
from etdtheory.algebra.arithmetic import Arithmetic, Array, Floats
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.result import Record


@dataclass(frozen=True, eq=False)
class Mode(Record):
    """An eigenvalue of A whose real part is not below 0, and its direction, in floats.

    Attributes:
        kind: Whether a path along it "grows" exponentially, "lingers" with no decay, "drifts" on
            steadily, or "rests".
        direction: (θ, h). For a complex eigenvalue it is the real part of the eigenvector.
    """

    json_keys = "kind real=eigenvalue.real imaginary=eigenvalue.imag theta h"

    kind: Literal["grows", "lingers", "drifts", "rests"]
    eigenvalue: complex
    direction: Floats

    @property
    def theta(self) -> Floats:
        return np.split(self.direction, 2)[0]

    @property
    def h(self) -> Floats:
        return np.split(self.direction, 2)[1]


@dataclass(frozen=True, eq=False)
class Settling:
    stable: Answer = UNDECIDED
    """Whether every eigenvalue of A has a negative real part."""
    settles: Answer = UNDECIDED
    """Whether the path from every start has a limit."""
    witness: Mode | None = None
    """Against `settles` if that is no, and otherwise against `stable`."""
    limit: Array | None = None
    """Where the given start leads, if the paths settle though A is singular."""


def settling(arithmetic: Arithmetic, A: Array, a: Array, start: Array) -> Settling:
    # Exact arithmetic is slow to find by Routh's test what a kernel shows at once.
    stable = certificates.stable(A.enclosure())
    if stable is YES:
        return Settling(YES, YES)
    if (mode := _rightmost(A)) and mode.kind == "grows":
        return Settling(NO, NO, mode)
    if arithmetic.rounds:
        return Settling()
    if (right := arithmetic.kernel_of(A)).shape[1]:
        return _singular(arithmetic, A, a, start, right)
    stable = arithmetic.stable(A)
    return Settling(stable, stable, mode if stable is NO else None)


def _singular(arithmetic: Arithmetic, A: Array, a: Array, start: Array, right: Array) -> Settling:
    """Paths settle just if 0 has no Jordan block, a lies in A's range, and the rest is stable."""
    left = arithmetic.kernel_of(A.T).T
    coordinates = arithmetic.solve(left @ right, left)
    if coordinates is None:
        return Settling(NO, NO, along("drifts", right @ arithmetic.kernel_of(left @ right)[:, 0]))
    onto_kernel = right @ coordinates
    if arithmetic.stable(rest := A - onto_kernel) is NO:
        return Settling(NO, NO, _rightmost(rest))
    if (drift := onto_kernel @ a).is_zero() is NO:
        return Settling(NO, NO, along("drifts", drift))
    limit = onto_kernel @ start - arithmetic.solve(rest, a)
    return Settling(NO, YES, along("rests", right[:, 0]), limit)


def along(kind: Literal["drifts", "rests"], direction: Array) -> Mode:
    """The mode of a direction that A maps to 0."""
    return Mode(kind, 0j, direction.floats())


def _rightmost(A: Array) -> Mode | None:
    """None if A is beyond the range of floats."""
    if not (ball := A.enclosure()).is_finite():
        return None
    values, vectors = np.linalg.eig(ball.mid)
    vector = vectors[:, (k := np.lexsort((values.imag, values.real))[-1])]
    kind: Literal["grows", "lingers"] = "grows" if certificates.growth_rate(ball) else "lingers"
    return Mode(kind, complex(values[k]), (vector / vector[np.abs(vector).argmax()]).real)
