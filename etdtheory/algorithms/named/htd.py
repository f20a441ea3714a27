"""Hybrid TD, whose θ is that of TD(λ) if the two policies are the same."""

from etdtheory.algorithms.definition import ETA, INTEREST, Definition
from etdtheory.algorithms.gradient import OFF_POLICY, ON_POLICY, TD, Gradient

DEFINITION = Definition(
    name="htd",
    label="HTD(λ)",
    source="Hackman 2012; White and White 2016",
    gradient=Gradient(theta=TD + OFF_POLICY - ON_POLICY, h=TD - ON_POLICY),
    options=(ETA, INTEREST),
)
