"""What each algorithm is, as a value.

With ′ marking the next state, every algorithm here is

    F′ = β′ u F + i′      M′ = λ′ i′ + (1 − λ′) F′      e′ = γ′ λ′ c e + M′ φ′      θ′ = θ + α w δ e

where the weights u, c and w are functions of the two policies' chances of the action taken. In
ETD(λ) all three are the ratio ρ, and β is γ. An `Algorithm` is a `Definition` with values for its
options, and knows no problem. `weights_of` gives its numbers on one problem, which are all that the
theory and the simulator read. A gradient method has the traces of TD(λ) and steps of its own, which
`gradient` describes.
"""

from etdtheory.algorithms.algorithm import Algorithm, AlgorithmLike
from etdtheory.algorithms.definition import Definition, Option
from etdtheory.algorithms.named import DEFINITIONS
from etdtheory.algorithms.reading import read_algorithm, split_algorithms
from etdtheory.algorithms.weights import Weights, weights_of

__all__ = [
    "DEFINITIONS",
    "Algorithm",
    "AlgorithmLike",
    "Definition",
    "Option",
    "Weights",
    "read_algorithm",
    "split_algorithms",
    "weights_of",
]
