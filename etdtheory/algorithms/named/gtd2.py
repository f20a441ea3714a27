"""GTD2, in which the TD error reaches θ only through h."""

from etdtheory.algorithms.definition import ETA, INTEREST, Definition
from etdtheory.algorithms.gradient import CORRECTION, FIT, TD, Gradient

DEFINITION = Definition(
    name="gtd2",
    label="GTD2(λ)",
    source="Sutton et al. 2009",
    gradient=Gradient(theta=FIT - CORRECTION, h=TD - FIT),
    options=(ETA, INTEREST),
)
