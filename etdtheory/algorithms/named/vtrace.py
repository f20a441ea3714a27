"""V-trace, in Ghiassian and Sutton's form: c = min(ρ, k), and the update uses ρ."""

from typing import Any

from etdtheory.algorithms.definition import INTEREST, Definition, Option, Rule, minimum, steps


def rule(ceiling: Any) -> Rule:
    return Rule(eligibility=lambda pi, mu: minimum(pi / mu, ceiling))


CEILING = Option(
    "ceiling", "ceiling", "the most that ρ counts in the trace", default=1, stops=steps(0.1, 10)
)
DEFINITION = Definition(
    name="vtrace",
    label="V-trace(λ)",
    source="Espeholt et al. 2018",
    rule=rule,
    options=(CEILING, INTEREST),
    within_ratios=True,
)
