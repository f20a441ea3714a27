"""Emphatic TD(λ). With a ceiling k, both traces use min(ρ, k), and the update still uses ρ."""

from typing import Any

from etdtheory.algorithms.definition import COMMON, Definition, Option, Rule, minimum, steps


def rule(ceiling: Any) -> Rule:
    def capped(pi: Any, mu: Any) -> Any:
        return minimum(pi / mu, ceiling)

    return Rule() if ceiling is None else Rule(follow_on=capped, eligibility=capped)


CEILING = Option("ceiling", "ceiling", "the most that ρ counts in a trace", stops=steps(0.1, 10))
DEFINITION = Definition(
    name="etd",
    label="ETD(λ)",
    source="Sutton, Mahmood and White 2016",
    rule=rule,
    options=(CEILING, *COMMON),
    emphatic=True,
    within_ratios=True,
)
