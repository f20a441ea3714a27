"""TD with gradient correction, which is also called GTD(λ)."""

from etdtheory.algorithms.definition import ETA, INTEREST, Definition
from etdtheory.algorithms.gradient import CORRECTION, FIT, TD, Gradient

DEFINITION = Definition(
    name="tdc",
    label="TDC(λ)",
    source="Sutton et al. 2009; Maei 2011",
    gradient=Gradient(theta=TD - CORRECTION, h=TD - FIT),
    options=(ETA, INTEREST),
)
