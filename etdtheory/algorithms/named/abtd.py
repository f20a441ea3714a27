"""Action-dependent bootstrapping: c = π·min(ξ, 1/max(π, μ)) with λ = 1, and the update uses ρ."""

from typing import Any

from etdtheory.algorithms.definition import (
    INTEREST,
    Definition,
    Option,
    Rule,
    maximum,
    minimum,
    steps,
)


def rule(xi: Any) -> Rule:
    return Rule(eligibility=lambda pi, mu: minimum(pi * xi, pi / maximum(pi, mu)))


XI = Option("xi", "ξ", "how far the trace reaches, in place of λ", default=1, stops=steps(0.05, 5))
DEFINITION = Definition(
    name="abtd",
    label="ABTD",
    source="Mahmood, Yu and Sutton 2017",
    rule=rule,
    options=(XI, INTEREST),
    full_traces=True,
    within_ratios=True,
)
