"""A truncated variant's rest point, and whatever else keeps runs from θ*."""

import numpy as np

from etdtheory.answer import NO, UNDECIDED, YES
from etdtheory.comparison.destination import Caveat
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.estimates import CONFIDENCE, Estimate
from etdtheory.comparison.truncation.point import Enclosure, RestPoint
from etdtheory.comparison.truncation.region import RESOLUTION
from etdtheory.display.document import (
    Cell,
    Document,
    Heading,
    Headline,
    Matrix,
    Paragraph,
    Pointer,
    Table,
)
from etdtheory.display.views.context import title
from etdtheory.formatting import count, decimal, estimate, percent, rounded_up, vector
from etdtheory.problem import Problem
from etdtheory.simulator import Variant
from etdtheory.theory.dynamics.limit import LimitSet

_LARGEST_MATRIX = 8
DRIFT = "unless clipping moves it slowly along the flat"
GAP = "the most that truncation changes the mean update anywhere in the ball"
REASONS = {
    Cause.UNSEEN_STATES: "The runs are too short to see the whole chain. Take a larger budget.",
    Cause.LONG_MEMORY: "The runs are too short for the traces to fill. Take a larger budget.",
    Cause.NO_LIMIT: "As far as it was followed, the mean ODE keeps moving, and comes to no rest.",
    Cause.UNCERTAIN_LIMIT: "Within its proven bounds the mean update may have no pull in some "
    "direction, or the rest point may lie on either side of the sphere, so it cannot be placed. "
    "Take another K or radius.",
    Cause.NOISE: "In some direction the pull of the truncated update is lost in its noise, so its "
    "rest point cannot be placed. Take a larger budget, or another K.",
    Cause.RARE_EVENTS: "Events that matter, such as traces as large as K, are too rare for these "
    "runs to measure. Take a smaller K, or a larger budget.",
}


def describe(rest: RestPoint) -> Document:
    return [title(rest.limit.analysis), *summary(rest), *matrices(rest)]


def headline(rest: RestPoint) -> Headline:
    """Where the variant goes from θ₀, and whether it is the ball alone that holds it there."""
    radius, found = decimal(rest.limit.radius), rest.equilibrium
    ball = f"In a ball of radius {radius}"
    if found is None or found.attracts is not YES:
        text = f"{ball}, no point was found at which the truncated variant settles."
    elif found.multiplier > 0:
        text = f"The truncated variant gets stuck on the sphere of radius {radius}"
        text += f", near {place(rest)}."
        if (cause := rest.caveat) in (Caveat.UNSTABLE, Caveat.SMALL_BALL):
            text = f"{sentence(clause(cause, rest.limit, rest))} {text}"
    else:
        text = f"{ball}, the truncated variant settles near {place(rest)}."
        if rest.caveat is Caveat.TRUNCATION_BIAS:
            text += f" Truncation moves the limit by about {decimal(rest.bias, 3)}."
    return Headline(text, "unsure")


def clause(caveat: Caveat, limit: LimitSet, rest: RestPoint | None, on_sphere: bool = False) -> str:
    """Say what keeps runs from θ*. Unless they were found `on_sphere`, it is only predicted."""
    ball, label = f"the ball of radius {decimal(limit.radius)}", limit.analysis.algorithm.label
    held = "the runs are stuck" if on_sphere else "the mean path ends"
    if caveat is Caveat.UNSTABLE:
        return f"{label} is unstable" + f", and the runs are stuck on {ball}" * on_sphere
    if caveat is Caveat.SMALL_BALL:
        return f"θ* does not fit in {ball}" + ", and the runs are stuck on it" * on_sphere
    if caveat is Caveat.CAUGHT_ON_BALL:
        return f"from this start {held} on {ball}, away from θ*"
    assert rest is not None
    truncated = f"with truncation at K = {decimal(rest.variant.K)}"
    if caveat is Caveat.TRUNCATED_ONTO_BALL:
        return f"{truncated} {held} on {ball}"
    return f"{truncated} the limit moves by {decimal(rest.bias, 3)}"


def sentence(text: str) -> str:
    """A clause as a sentence. A Greek letter keeps its case."""
    return (text[0].upper() if text[0].isascii() else text[0]) + text[1:] + "."


def name(variant: Variant, problem: Problem) -> str:
    """The name of a truncation, whatever its K."""
    number = "(3.3)" if variant.truncate == "trace" else "(3.4)"
    length = "K" if problem.n_features == 1 else f"√{problem.n_features}·K"
    form = "clipped to ±K" if variant.psi == "clip" else f"scaled down to length {length}"
    return f"{variant.truncate} {form} {number}"


def summary(rest: RestPoint) -> Document:
    kind = "proven" if rest.proven else "computed" if rest.computed else "estimated"
    found, variant = rest.equilibrium, rest.variant
    text = f"With the {name(variant, rest.limit.analysis.problem)}, K = {decimal(variant.K)}"
    heading = Heading(text if found is None else f"{text}: {kind}")
    if found is None:
        unstable = " C_K is not stable." * (rest.is_stable is NO)
        return [heading, Paragraph(f"{rest.reason}{unstable}", "unsure")]
    within = f"to within {rounded_up(rest.margin, 2)}"
    if not rest.proven:
        within += f", {DRIFT}" if rest.computed else f" with {percent(CONFIDENCE)} confidence"
    rows: list[list[Cell]] = [["rest point", f"{place(rest)}, {within}"]]
    if found.on_boundary:
        rows += [["ball", f"it lies on the sphere of radius {decimal(rest.limit.radius)}"]]
    if len(found.directions):
        rows += [["flat", f"others lie along {count(len(found.directions), 'direction')} from it"]]
    if found.attracts is NO:
        rows += [["unstable", "runs that start anywhere else do not come to it"]]
    if found.attracts is UNDECIDED:
        rows += [["undecided", "within the error of these numbers, it may be unstable"]]
    origin = "from the limit set of the untruncated algorithm"
    origin += "" if rest.limit.proven else ", which was found numerically"
    rows += [["bias", f"{bias(rest)} {origin}"]]
    if rest.gap is not None:
        rows += [["gap", f"at most {rounded_up(rest.gap, 3)}: {GAP}"]]
    return [heading, Table(rows)]


def matrices(rest: RestPoint) -> Document:
    if rest.C_K is None or rest.b_K is None:
        if rest.variant.truncate == "trace":
            return [Paragraph(f"C_K and b_K are unknown. {rest.reason}", "unsure")]
        return [Paragraph("A truncated increment's mean is not affine, so there is no C_K or b_K.")]
    if len(rest.b_K.mean) > _LARGEST_MATRIX:
        return [Pointer("C_K and b_K are too large to show. --json gives them.")]
    meaning = f"estimated, with {percent(CONFIDENCE)} confidence intervals"
    meaning = "with proven bounds" if isinstance(rest.C_K, Enclosure) else meaning
    return [
        Matrix("C_K", _cells(rest.C_K), f"the mean update is C_K θ + b_K (3.5); {meaning}"),
        Matrix("b_K", _cells(rest.b_K), meaning),
    ]


def place(rest: RestPoint, most: int = 8) -> str:
    assert rest.point is not None and rest.destination is not None
    return vector(_without_rounding(rest.point, rest.destination.scale), 4, most)


def bias(rest: RestPoint) -> str:
    assert rest.destination is not None
    both = _without_rounding(np.array([rest.bias, rest.margin]), rest.destination.scale)
    return estimate(*both) if both[1] else decimal(both[0], 4)


def _cells(matrix: Estimate | Enclosure) -> list[list[str]]:
    size = np.abs(matrix.mean).max()
    means, margins = (
        _without_rounding(x, size).reshape(len(x), -1) for x in (matrix.mean, matrix.margins())
    )
    return [list(map(_give_or_take, *row)) for row in zip(means, margins, strict=True)]


def _give_or_take(value: float, margin: float) -> str:
    return estimate(value, margin) if margin else decimal(value)


def _without_rounding(values: np.ndarray, size: float) -> np.ndarray:
    return np.where(np.abs(values) > 3 * RESOLUTION * size, values, 0.0)
