"""What each of the report's figures shows. A caption claims no trend: it gives the numbers.

The sentences on single marks are given where those are drawn, through `style.explained`.
"""

import numpy as np

from etdtheory.comparison.verify import Verification
from etdtheory.display.characters import visible
from etdtheory.display.figures.verification import claim, goal
from etdtheory.display.views.context import clock
from etdtheory.formatting import decimal


def portrait(result: Verification) -> str:
    n = result.theory.problem.n_features
    axes = {
        1: f"The weight θ is drawn against the ODE's time, which is {clock(result.theory)}.",
        2: "The axes are the two weights, θ₁ and θ₂.",
    }.get(n) or (
        f"The {n:,} weights θ are projected onto a plane through 0, and each axis names its "
        "direction. Points that look close may be far apart off the plane."
    )
    text = f"The mean ODE, which follows the mean update Cθ + b, in its ball. {axes}"
    if result.reweighted is not None:
        text += " The runs drawn are ordinary ones, which could not decide the verdict."
    return text


def close_up(result: Verification) -> str:
    finest = result.ladder[-1]
    text = "A view framed around where the runs end."
    if result.theory.problem.n_features > 2:
        text += " The plane is chosen anew for these points."
    if finest.diverged:
        text += f" Of {finest.count:,} runs, {finest.diverged:,} diverged and are left out."
    miss = decimal(finest.miss * finest.scale, 3)
    return f"{text} Their averages have a mean that is {miss} from {claim(result)}."


def against_time(result: Verification) -> str:
    runs, destination = result.ladder[-1].runs, result.destination
    assert runs is not None and destination is not None
    ends = destination.distance(runs.theta[~runs.diverged][:, [0, -1]])
    first, last = np.quantile(ends, 0.5, axis=0, method="nearest")
    return (
        f"The distance of θ from {goal(result)} along the runs, at each stepsize α. At the "
        f"smallest α its median goes from {decimal(first, 3)} to {decimal(last, 3)}."
    )


def against_stepsize(result: Verification) -> str:
    text = f"The distance from {claim(result)} at each stepsize α."
    misses = [
        f"{decimal(each.miss * each.scale, 3)} at α = {decimal(each.stepsize, 3)}"
        for each in result.ladder
        if len(each.averages) > 1
    ]
    return f"{text} For the mean of the averages it is {', '.join(misses)}." if misses else text


def against_K(result: Verification) -> str:
    assert result.destination is not None
    miss = decimal(result.ordinary_miss * result.destination.scale, 3)
    return (
        "The distance from the limit set that is left if traces above a bound K are cut down to "
        f"it. The ordinary runs average {miss} from {goal(result)}."
    )


def graph(result: Verification) -> str:
    return "The states, and the moves between them."


def weights(result: Verification) -> str:
    theory = result.theory
    if theory.emphasis is None or not theory.emphasis.any():
        return "How often each state is visited."
    label = visible(theory.algorithm.label)
    return f"How often each state is visited, and how much {label} weighs it."


def fits(result: Verification) -> str:
    values = result.theory.values
    assert values is not None
    return "The value of each state." + " Every true value is 0." * (not values.any())


def tails(result: Verification) -> str:
    cut = ", before truncation" * bool(result.variant.truncate)
    return f"How often a trace is at least x{cut}, along one run, on logarithmic axes."
