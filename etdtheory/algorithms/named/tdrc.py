"""TDC with a regularised correction: h is also drawn towards 0."""

from etdtheory.algorithms.definition import ETA, INTEREST, Definition
from etdtheory.algorithms.gradient import CORRECTION, FIT, TD, Gradient, H

DEFINITION = Definition(
    name="tdrc",
    label="TDRC(λ)",
    source="Ghiassian et al. 2020",
    gradient=Gradient(theta=TD - CORRECTION, h=TD - FIT - H),
    options=(ETA, INTEREST),
)
