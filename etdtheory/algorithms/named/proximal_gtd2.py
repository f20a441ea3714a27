"""Proximal GTD2: GTD2's steps, evaluated where one step of GTD2 leads."""

from etdtheory.algorithms.definition import ETA, INTEREST, Definition
from etdtheory.algorithms.gradient import CORRECTION, FIT, TD, Gradient

DEFINITION = Definition(
    name="proximal-gtd2",
    label="Proximal GTD2(λ)",
    source="Mahadevan et al. 2014",
    gradient=Gradient(theta=FIT - CORRECTION, h=TD - FIT, proximal=True),
    options=(ETA, INTEREST),
)
