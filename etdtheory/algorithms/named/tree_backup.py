"""Tree Backup: c = π, and the update uses ρ."""

from etdtheory.algorithms.definition import INTEREST, Definition, Rule

DEFINITION = Definition(
    name="tree-backup",
    label="Tree Backup(λ)",
    source="Precup, Sutton and Singh 2000",
    rule=lambda: Rule(eligibility=lambda pi, mu: pi),
    options=(INTEREST,),
    within_ratios=True,
)
