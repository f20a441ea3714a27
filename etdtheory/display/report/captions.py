"""What each of the report's figures shows. A caption claims no trend: it gives the numbers."""

import re
from collections.abc import Sequence

import numpy as np

from etdtheory.comparison.verify import Verification
from etdtheory.display.characters import visible
from etdtheory.display.figures.portrait import clock
from etdtheory.display.figures.verification import claim, goal
from etdtheory.formatting import decimal

# The start of a label in a legend, and what it means. Only what is drawn gets explained.
_MARKS = {
    "ball:": "The ball is the set in which θ is kept, and each number is a radius.",
    r"\|θ\*\|": "θ* solves Cθ + b = 0, and |θ*| is its length.",
    "stable C|no reflection|Lemma": "The other radii are the thresholds in the findings.",
    "mean ODE from": "The black path is the mean ODE from the initial weights θ₀.",
    "limit set": "The limit set is where the mean ODE ends up, from anywhere in the ball.",
    r"\w+ equilibri": "The mean ODE rests at an equilibrium, and a stable one is an attractor.",
    "still moving": "A path that is still moving had not come to rest when it was cut off.",
    r"θ\*, outside": "The cross is θ*, which does not fit in the ball.",
    "runs at": "Each dot is the last θ of a run with stepsize α.",
    "their averages": "A square is a run's θ averaged over its last two thirds.",
    "your averaged": "Each dot is the averaged θ of one of your runs.",
    "predicted to hold": "The predicted region comes from the theory's covariance of θ.",
    "expected point": "The expected point is the limit that was claimed.",
    "rest point with|mean ODE with": (
        "Truncation changes the mean ODE, and the rest point is where the changed one stops."
    ),
    "rest point(,| as)": "The rest point is where the mean ODE stops if the trace is bounded by K.",
    "no rest point": "A cross marks a K at which none was found.",
    "(limit by )?reweighted runs": (
        "Reweighted runs estimate the limit without waiting for rare, large traces."
    ),
    "δ": "δ is the distance that counts as near.",
    "least K": "The least K is the smallest bound that brings the rest point within δ.",
    "single iterates": "A single iterate is θ at one step, in the last two thirds of a run.",
    "their predicted": "Their predicted scatter comes from the theory's covariance.",
    "mean of the averages": "An average is a run's mean θ over that time.",
    "state, with": "A state's area grows with m, its weight in the mean update.",
    "no (emphasis|weight)": "A white state has m = 0.",
    "target policy": "Black lines are the target policy's moves, thicker where they are likelier.",
    "behavior only": "Grey lines are moves that only the behavior policy makes.",
    "a cycle": "Around the orange cycle, the follow-on trace F, which sets the emphasis, grows.",
    r"2\.\S+ fails": "Outlined states are where the assumption of that number fails.",
    "visits d": "d is the share of its steps that the behavior policy spends in a state.",
    "(emphasis|weight) m": "m is the state's weight in the mean update, scaled here to sum to 1.",
    "true values": "v is the target policy's expected return.",
    "(?!best fit:).*: error": "An algorithm's fit is Φθ*, the features times its solution.",
    ".*, unstable: error": "Where that is unstable, the mean ODE does not settle at it.",
    "best fit:": (
        "The best fit is the closest that the features allow, and an error is the weighted root "
        "mean square distance from v."
    ),
    "F, ": "F is the follow-on trace, which sets the emphasis.",
    r"\|e\|, ": "|e| is the length of the eligibility trace e, which multiplies each update.",
    r"\S+, predicted slope": (
        "A dashed line has the slope that the theory predicts far out in the tail. Unless it is "
        "steeper than −2, that trace has infinite variance."
    ),
}


def key(labels: Sequence[str]) -> list[str]:
    """A sentence for each kind of mark among these labels."""
    return [text for start, text in _MARKS.items() if any(re.match(start, x) for x in labels)]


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
        f"The distance of θ from {goal(result)} along the runs, at each stepsize α. A line is "
        "the median over runs, and its band holds the middle 80%. At the smallest α it goes from "
        f"{decimal(first, 3)} to {decimal(last, 3)}. The dashed line is the distance of the mean "
        "ODE, as far as it is in view."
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
        f"it. The ordinary runs, which cut nothing, average {miss} from {goal(result)}."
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
