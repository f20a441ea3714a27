"""Each of the paper's results: its claim, its hypotheses, and what is measured."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from etdtheory.comparison.theorems import hypotheses, iterates, structure, traces
from etdtheory.comparison.theorems.hypotheses import Hypothesis
from etdtheory.comparison.theorems.measurements import Measurement
from etdtheory.comparison.theorems.running_means import running_means
from etdtheory.comparison.theorems.setup import Setup
from etdtheory.problem.messages import unexpected

Measure = Callable[[Setup], Iterator[Measurement]]
Check = Callable[[Setup], Hypothesis]


@dataclass(frozen=True)
class Statement:
    claim: str
    measures: tuple[Measure, ...]
    hypotheses: tuple[Check, ...] = ()
    """These are besides Assumption 2.1, an algorithm that the paper covers, and the size of K."""
    without_rank: tuple[Check, ...] = ()
    """What it needs as well where Assumption 2.2 fails."""
    stepsize: Literal["constant", "diminishing"] | None = None
    """None if it is not about the iterates."""
    truncated: bool = False
    for_every_K: bool = False
    """Whether a part of it holds however small K is."""
    perturbed: bool = False
    sampled: bool = True

    @property
    def settings(self) -> set[str]:
        """The keywords of `theorem` that it takes, besides those that every result does."""
        taken = {"radius"} if hypotheses.large_ball in self.hypotheses else set()
        taken |= {"delta", "stepsize"} if self.stepsize else set()
        taken |= {"perturbation"} if self.stepsize == "constant" else set()
        return taken | ({"truncate", "K", "psi"} if self.truncated else set())


_BALL = hypotheses.definite, hypotheses.large_ball


def _truncated(plain: Statement, number: str) -> Statement:
    return replace(
        plain,
        claim=f"The truncated variants do as Theorem {number} says around a rest point of their "
        "own, which comes as near to θ* as one likes when K is large enough.",
        measures=(*plain.measures, iterates.bias),
        without_rank=(*plain.without_rank, hypotheses.keeps_directions),
        truncated=True,
        for_every_K=iterates.consecutive_iterates in plain.measures,
    )


_AVERAGES = Statement(
    "From any start, the running means of the update's terms tend to C and b, and the emphasis "
    "that each state gets tends to m.",
    (running_means,),
)
_DIMINISHING = Statement(
    "With a slowly diminishing stepsize, ever longer segments of a run stay wholly near θ* with "
    "a chance that tends to 1, and the mean distance from θ* tends to 0.",
    (iterates.late_segments,),
    (*_BALL, hypotheses.slowly_diminishing),
    stepsize="diminishing",
)
_CONSTANT = Statement(
    "As a constant stepsize is made smaller, (i) nearly all the iterates of a long window lie near "
    "θ*, and (ii) late windows stay there wholly, with a chance that tends to 1.",
    (iterates.small_stepsizes,),
    _BALL,
    stepsize="constant",
)
_FIXED = Statement(
    "With a small fixed stepsize, m iterates in a row lie near θ* with a long-run chance κ that is "
    "near 1, and κ bounds how far m averaged iterates in a row are expected to stray.",
    (iterates.consecutive_iterates,),
    _BALL,
    stepsize="constant",
)
_PERTURBED = Statement(
    "With noise added to the update, runs have one long-run law whatever their start, and the "
    "bound of Theorem 3.5 holds along each run, not only on average.",
    (iterates.one_invariant_law, iterates.consecutive_iterates),
    (*_BALL, hypotheses.perturbed),
    (hypotheses.noise_in_span,),
    stepsize="constant",
    perturbed=True,
)

STATEMENTS = {
    "Theorem 2.1": Statement(
        "C is negative definite exactly when the emphasized states' features have full rank.",
        (structure.definite_exactly_with_rank,),
        (hypotheses.emphatic,),
        sampled=False,
    ),
    "Theorem 2.2": Statement(
        "States, actions and traces have one long-run law, which is the same from any start.",
        (traces.one_law,),
    ),
    "Theorem 2.3": _AVERAGES,
    "Corollary 2.1": _AVERAGES,
    "Lemma 2.1": Statement(
        "In a ball whose radius exceeds |b|/c, solutions of the mean ODE are never pushed back.",
        (structure.no_reflection,),
        _BALL,
        (hypotheses.unreflected_start,),
        sampled=False,
    ),
    "Theorem 3.1": _DIMINISHING,
    "Corollary 3.1": _DIMINISHING,
    "Theorem 3.2": _CONSTANT,
    "Theorem 3.3": _truncated(_DIMINISHING, "3.1"),
    "Theorem 3.4": _truncated(_CONSTANT, "3.2"),
    "Theorem 3.5": _FIXED,
    "Theorem 3.6": _truncated(_FIXED, "3.5"),
    "Theorem 3.7": _PERTURBED,
    "Theorem 3.8": _truncated(_PERTURBED, "3.7"),
    "Proposition 4.2": Statement(
        "The traces are uniformly integrable: the part of their mean that comes from values above "
        "a level vanishes as the level grows, at all times together.",
        (traces.uniformly_integrable,),
    ),
    "Theorem 5.1": Statement(
        "C is made of the emphasized states alone: C = −Φ₁ᵀĜΦ₁, where Ĝ, their block of "
        "M̄(I − P^λ), is positive definite.",
        (structure.emphasized_block,),
        (hypotheses.emphatic,),
        sampled=False,
    ),
    "Proposition 5.1": Statement(
        "The range of C is W, the span of the emphasized states' features, and C is negative "
        "definite there.",
        (structure.range_is_span,),
        (hypotheses.emphatic,),
        sampled=False,
    ),
    "Proposition A.1": Statement(
        "The mean size of the traces stays bounded for ever.", (traces.bounded_in_mean,)
    ),
    "Proposition A.2": Statement(
        "Two runs on one trajectory forget that their traces began differently.",
        (traces.forgetting,),
    ),
    "Proposition A.3": Statement(
        "Traces that look back only 2K steps approach the full ones as K grows.",
        (traces.short_memory,),
    ),
}


def find(number: object) -> str:
    """The full name for "3.2", "A.1" or "lemma 2.1". A bare number is the theorem, if any."""
    typed = re.fullmatch(r"([a-z]*?)[-_.\s]*([a\d]\.\d)", str(number).strip().lower()[:40])
    if typed:
        kind = {"thm": "theorem"}.get(typed[1], typed[1])
        for name in STATEMENTS:
            if name.lower().startswith(kind) and name.lower().endswith(typed[2]):
                return name
    raise unexpected("theorem", number, "one of " + ", ".join(STATEMENTS))
