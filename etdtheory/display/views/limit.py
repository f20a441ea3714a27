"""What `limit` shows. `verify` reuses `summary`."""

from collections import Counter

import numpy as np

from etdtheory.algebra.arithmetic import Floats
from etdtheory.answer import NO, YES
from etdtheory.display.document import (
    Cell,
    Document,
    Heading,
    Headline,
    Paragraph,
    Table,
    Text,
    answer,
)
from etdtheory.display.views.analysis import instability
from etdtheory.display.views.context import (
    MEAN_PATH,
    cited,
    clock,
    entries,
    on_span,
    remarks,
    title,
    what_W_is,
)
from etdtheory.formatting import count, decimal, rounded_up, shortened, vector
from etdtheory.theory.dynamics.equilibrium import Equilibrium
from etdtheory.theory.dynamics.exploration import Ending
from etdtheory.theory.dynamics.limit import LimitSet

_TERMS = (
    f"{MEAN_PATH} The limit set is where such paths can stay for ever, and the sphere is the "
    "ball's surface."
)


def describe(limit: LimitSet) -> Document:
    return [
        headline(limit),
        title(limit.analysis),
        *summary(limit),
        *_solutions(limit),
        *remarks(limit.analysis),
        Paragraph(f"{_TERMS} Time is {clock(limit.analysis)}.{what_W_is(limit.analysis)}", "quiet"),
        Paragraph(_grounds(limit), "quiet"),
    ]


def headline(limit: LimitSet) -> Headline:
    ball = f"In a ball of radius {decimal(limit.radius)}"
    if limit.analysis.answers.stable_on_span is NO:
        fate = _fate_on_line(limit) if limit.proven else _fate(limit)
        return Headline(f"{instability(limit.analysis)}. {ball}, {fate}.", "bad")
    if limit.kind == "numerical":
        fits = any(rest.multiplier == 0 for rest in limit.equilibria)
        return Headline(f"{ball}, {'' if fits else 'θ* does not fit: '}{_fate(limit)}.", "unsure")
    if limit.kind == "interior point":
        touching = ", which lies exactly on its sphere" if limit.solution_side == "on" else ""
        return Headline(f"{ball}, every mean path leads to θ*{touching}.", "good")
    if limit.kind == "flat":
        return Headline(f"{ball}, every mean path leads to a solution, of which there are many.")
    if limit.solution_side == "undecided":
        return Headline(f"{ball}, every mean path leads to θ* or very near it.", "unsure")
    text = f"{ball}, θ* does not fit: every mean path leads to one point on the sphere."
    return Headline(text, "unsure")


def summary(limit: LimitSet) -> Document:
    heading = Heading(f"Limit set L_B at radius {decimal(limit.radius)}: {limit.kind}")
    if not limit.is_one_equilibrium:
        return [heading, *_equilibria(limit)]
    return [heading, Table(_closed_form(limit))]


def _closed_form(limit: LimitSet) -> list[list[Cell]]:
    analysis, rest = limit.analysis, limit.equilibria[0]
    theta = vector(entries(analysis, analysis.array("theta")))
    within = f", computed to within {rounded_up(limit.error_bound, 2)}"
    if limit.solution_side == "undecided":
        doubt = (
            "Floating point cannot tell the radius from |θ*|, so the limit set may be θ* itself"
            + (", or a very short flat through it" if len(analysis.null_directions) else "")
            + ". The point's error bound holds either way."
        )
        return [["point", vector(rest.point) + within], ["", Text(doubt, "unsure")]]
    if limit.kind == "boundary point":
        push = decimal(rest.multiplier) if rest.multiplier > 1e-300 else "under 1e-300"
        point: list[Cell] = ["point", vector(rest.point) + within]
        outward = f"the mean update there is {push} times θ, and the ball cancels it"
        reflection: list[Cell] = ["reflection", outward]
        if analysis.answers.stable_on_span is NO:
            return [point, reflection]
        away = decimal(np.linalg.norm(rest.point - analysis.theta), 4)
        return [
            point,
            ["θ*", f"{theta}, which is {away} away"],
            reflection,
            ["to reach θ*", f"take a radius above {rounded_up(analysis.radius.solution)}"],
        ]
    rows: list[list[Cell]] = [["θ*", theta + ("" if analysis.arithmetic == "exact" else within)]]
    if limit.kind == "flat":
        size = count(len(limit.directions), "direction")
        rows += [["flat", f"θ* plus any step of up to {decimal(rest.extent)} along {size} (§5.1)"]]
        shown, left = shortened(list(limit.directions), 4)
        rows += [["along", vector(_tidy(direction), 4)] for direction in shown]
        rows += [["", f"and {left:,} more"]] if left else []
    return rows


def _solutions(limit: LimitSet) -> Document:
    rows = []
    for path in limit.solutions:
        met, end = path.first_reflection, path.theta[-1]
        pushed = "never" if met is None else f"first at time {decimal(met, 3)}"
        ends = [vector(_tidy(point), 3) for point in (path.theta[0], end)]
        distance = min((float(rest.distance(end)) for rest in limit.equilibria), default=None)
        rows += [[*ends, decimal(path.times[-1], 3), decimal(distance, 2), pushed]]
    if not rows:
        return []
    header = ["from", "to", "by time", "left to go", "the ball pushes back"]
    heading = Heading(
        cited("Mean paths, which solve the mean ODE", "2.12", limit.analysis.algorithm)
    )
    blocks: Document = [heading, Table(rows, header)]
    far = (limit.distance(path.theta[-1]) > 1e-4 * limit.radius for path in limit.solutions)
    if limit.proven and any(far):
        text = "The integration stops short of the limit: a direction is too slow to be followed."
        blocks.append(Paragraph(text, "unsure"))
    return blocks


def _grounds(limit: LimitSet) -> str:
    if not limit.proven:
        return (
            "No closed form is known here, and this goes beyond the paper. An equilibrium marked "
            "proven exists and has the stability shown. That the list is complete rests on "
            "floating-point eigenvalues, and where starts end was found by integration. L_B also "
            "holds any cycles, and the orbits that join equilibria."
        )
    if limit.analysis.answers.definite_on_span is YES:
        paper = limit.radius > (limit.analysis.radius.lemma or np.inf) or not limit.analysis.b.any()
        reason = "C is negative definite" + (" on W" if len(limit.analysis.null_directions) else "")
        if not limit.analysis.algorithm.uses_ratios:
            reason += "; for this algorithm that goes beyond the paper"
        elif not paper:
            reason += "; at this radius that goes beyond the paper"
    elif limit.analysis.answers.stable_on_span is NO:
        reason = "with one feature the sign of Cθ + b settles it; that goes beyond the paper"
    elif limit.analysis.radius.solution is not None:
        reason = "C is semidefinite and stable (LaSalle's principle); that goes beyond the paper"
    else:
        reason = (
            f"C is stable{on_span(limit.analysis)} and the radius is above "
            f"{rounded_up(limit.analysis.radius.stable)}; that goes beyond the paper"
        )
    return f"The limit set is proven, as {reason}. Integration is a floating-point estimate."


def _fate_on_line(limit: LimitSet) -> str:
    if limit.is_one_equilibrium:
        return f"every mean path leads to {vector(limit.point)}, on the sphere"
    whole = f"the limit set is the whole interval from -{decimal(limit.radius)} to "
    whole += decimal(limit.radius)
    if len(limit.equilibria) == 1:
        return f"{whole}, as nothing moves"
    return f"{whole}, and every mean path that does not start at θ* ends on the sphere"


def _fate(limit: LimitSet) -> str:
    reached = {ending.equilibrium for ending in limit.endings}
    if None in reached:
        some = "" if all(_restless(e) for e in limit.endings) else "some of "
        return f"{some}the mean paths that were tried keep moving"
    rests = [limit.equilibria[index] for index in reached if index is not None]
    rests = [rest for rest in rests if rest.attracts is not NO] or rests
    if len(rests) > 1:
        if all(rest.on_boundary for rest in rests):
            return "the mean paths that were tried end on the sphere, at more than one place"
        return "where a mean path ends depends on its start"
    if rests[0].multiplier > 0:
        return "the mean paths that were tried end on the sphere, not at a solution"
    return f"the mean paths that were tried lead to {'θ*' if _is_point(rests[0]) else 'solutions'}"


def _restless(ending: Ending) -> bool:
    """Whether this solution is still moving, or was started at rest."""
    return ending.equilibrium is None or bool(np.array_equal(ending.start, ending.end))


def _is_point(rest: Equilibrium) -> bool:
    return not (len(rest.directions) and rest.extent)


def _equilibria(limit: LimitSet) -> Document:
    """A limit set that is not one equilibrium: those it has, and what became of many starts."""
    analysis, tried = limit.analysis, len(limit.endings)
    reached = Counter(ending.equilibrium for ending in limit.endings)
    shown, left = shortened(limit.equilibria, 12)
    rows: list[list[Cell]] = [
        [
            _place(rest),
            f"sphere, Cθ + b = {decimal(rest.multiplier, 4)} θ" if rest.on_boundary else "inside",
            answer(rest.attracts),
            "estimate" if rest.error_bound is None else "proven",
            str(reached[index]),
        ]
        for index, rest in enumerate(shown)
    ]
    if not rows:
        rows += [["there is one (Brouwer), but floating point cannot place it", "", "", "", ""]]
    if left:
        rows += [[f"and {left:,} more", "", "", "", ""]]
    if moving := [ending for ending in limit.endings if ending.equilibrium is None]:
        lengths = np.concatenate([np.linalg.norm(ending.orbit, axis=1) for ending in moving])
        low, high = decimal(lengths.min(), 3), decimal(lengths.max(), 3)
        time = decimal(min(ending.time for ending in moving), 3)
        size = f"|θ| = {low}" if low == high else f"|θ| from {low} to {high}"
        rows += [[f"still moving at time {time}, with {size}", "", "", "", str(len(moving))]]
    signs: list[list[Cell]] = [["C negative definite", answer(analysis.answers.definite)]]
    signs += [[f"C stable{on_span(analysis)}", answer(analysis.answers.stable_on_span)]]
    if analysis.radius.stable is not None:
        signs += [
            ["proven to reach θ*", f"with a radius above {rounded_up(analysis.radius.stable)}"]
        ]
    header = ["equilibrium", "where", "stable", "grounds", f"of {tried} starts"]
    return [Table(signs), Table(rows, header, right=(4,))]


def _place(rest: Equilibrium) -> str:
    center, size = vector(_tidy(rest.center), 4), len(rest.directions)
    if _is_point(rest):
        return center
    shape = {1: "a segment", 2: "a disc"}.get(size, f"a {size}-dimensional disc")
    if rest.multiplier > 0:
        shape = "a circle" if size == 2 else f"a {size - 1}-dimensional sphere"
    center = center if rest.center.any() else "0"
    return f"{shape} of radius {decimal(rest.extent, 4)} around {center}"


def _tidy(point: Floats) -> Floats:
    """With 0 for the entries that are only rounding beside the others."""
    return np.where(np.abs(point) < 1e-9 * np.abs(point).max(), 0.0, point)
