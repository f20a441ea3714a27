"""Off-policy TD(λ), which has the ratio ρ for every weight, and no emphasis."""

from etdtheory.algorithms.definition import INTEREST, Definition

DEFINITION = Definition(name="td", label="TD(λ)", source="Yu 2016, §5.2", options=(INTEREST,))
