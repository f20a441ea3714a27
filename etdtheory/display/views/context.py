"""What stands around any answer: the problem it is about, and how far to trust its figures."""

from collections.abc import Collection
from typing import Any

from etdtheory.algebra.arithmetic import Array
from etdtheory.algorithms import Algorithm, Weights
from etdtheory.answer import NO
from etdtheory.display.document import Document, Paragraph
from etdtheory.formatting import count, decimal, listed, number, rounded_up
from etdtheory.problem import Problem
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.gradient.analysis import GradientAnalysis
from etdtheory.theory.solved import SolvedModel

MEAN_PATH = "A mean path is where θ goes with no noise, when it follows the mean update Cθ + b."
UNCOVERED = "Without coverage, C, b and θ* follow their formulas, but runs do not."


def entries(analysis: SolvedModel, array: Array | None) -> Any:
    """A NumPy array of fractions under exact arithmetic, and of floats otherwise."""
    if array is None:
        return None
    exact = analysis.model.arithmetic.fractions(array)
    return array.floats() if exact is None else exact


def title(analysis: SolvedModel | GradientAnalysis) -> Paragraph:
    problem, arithmetic = analysis.problem, f"{analysis.arithmetic} arithmetic"
    return subject(problem, parameter_values(problem), analysis.algorithm.full_label, arithmetic)


def parameter_values(problem: Problem, apart_from: Collection[str] = ()) -> list[str]:
    declared = problem.parameters.items()
    return [f"{name} = {number(each.value)}" for name, each in declared if name not in apart_from]


def subject(problem: Problem, parameters: list[str], *more: str) -> Paragraph:
    """The quiet line under a headline, which says what the report is about."""
    size = f"{count(problem.n_states, 'state')}, {count(problem.n_features, 'feature')}"
    parts = problem.name, size, ", ".join(parameters), *more
    return Paragraph(" | ".join(filter(None, parts)), "quiet")


def cited(text: str, equation: str, algorithm: Algorithm) -> str:
    """The text with the number of the paper's equation, if that is the algorithm's equation too."""
    return f"{text} ({equation})" if algorithm.uses_ratios else text


def on_span(analysis: SolvedModel) -> str:
    """What to add to a statement about C that is made of its part on W."""
    return " on W" if analysis.answers.full_rank is NO else ""


def clock(analysis: SolvedModel) -> str:
    """What time is, for the mean ODE. C and b count each episode's restart as a step."""
    if analysis.episode_factor is None:
        return "the sum of the stepsizes"
    return f"{decimal(1 / analysis.episode_factor, 3)} × the sum of the stepsizes"


def what_W_is(analysis: SolvedModel) -> str:
    """A sentence to add to a report that speaks of W."""
    if analysis.answers.full_rank is not NO:
        return ""
    return f" W is the span of the {analysis.algorithm.weighted_word} states' features."


def problem_notes(problem: Problem, weights: Weights | None = None) -> list[str]:
    """What every report on this problem says."""
    said = [*problem.notes, *(weights.notes if weights else ())]
    if len(problem.dropped):
        states = count(len(problem.dropped), "state")
        terminal = "" if problem.end is None else ", except as an episode ends"
        said.append(f"Dropped {states} that no run reaches{terminal}: {listed(problem.dropped)}.")
    return said


def remarks(analysis: SolvedModel) -> Document:
    """What was left open, what was done to the input, and what episodes change."""
    said = problem_notes(analysis.problem, analysis.weights)
    if not analysis.assumptions.covered and analysis.array("C") is not None:
        said.append(UNCOVERED)
    if (factor := analysis.episode_factor) is not None:
        said.append(
            f"Episodes restart through an added state, `end`. That scales C, b and c by "
            f"{decimal(factor, 4)}, and changes neither θ* nor the radii."
        )
    return [*(Paragraph(why, "unsure") for why in analysis.undecided), *map(Paragraph, said)]


def notes(analysis: Analysis) -> Document:
    if analysis.solution is None:
        return remarks(analysis)
    first = "θ* is exact" if analysis.arithmetic == "exact" else "θ* has a proven error bound"
    claims = ["Verdicts are proven"]
    claims += [first] if analysis.array("theta") is not None else []
    if any(bound is not None for bound in vars(analysis.radius).values()):
        bounds = "the radii" if analysis.c is None else "c and the radii"
        claims += [f"{bounds} are proven bounds, rounded to the safe side"]
    text = "; ".join(claims) + "."
    if analysis.errors is not None:
        text += " The errors against v are floating-point estimates."
    if analysis.radius.no_reflection is not None:
        text += " Of the radii, only |b|/c is the paper's."
    elif analysis.radius.stable is not None:
        text += " The radius for a stable C goes beyond the paper."
    return [*remarks(analysis), Paragraph(f"{MEAN_PATH} {text}", "quiet")]


def error_bounds(analysis: Analysis) -> str:
    """Under floats, a sentence on how far each array may be from the truth."""
    letters = {"stationary": "d", "emphasis": "m", "values": "v", "theta": "θ*"}
    bounds = [
        f"{letters.get(name, name)} {rounded_up(bound, 2)}"
        for name, bound in (analysis.error_bounds or {}).items()
        if bound is not None
    ]
    return f"Proven bounds on the largest error, before rounding to show: {', '.join(bounds)}."
