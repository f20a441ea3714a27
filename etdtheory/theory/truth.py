"""What all algorithms are judged by: the true values, and the d∘i-norm. No features enter."""

from dataclasses import dataclass

from etdtheory.algebra.arithmetic import Floats
from etdtheory.algorithms import weights_of
from etdtheory.answer import UNDECIDED
from etdtheory.errors import NoAnswer
from etdtheory.problem import Problem
from etdtheory.theory import assumptions
from etdtheory.theory.approximation import norm_weights, scaled_weights, value_error
from etdtheory.theory.arithmetics import choose_arithmetic
from etdtheory.theory.arrays import compute_arrays
from etdtheory.theory.model import Model


@dataclass(frozen=True, eq=False)
class Truth:
    values: Floats
    visits: Floats
    """d, and `weights` is d∘i. Each sums to 1 without the added state `end`."""
    weights: Floats

    def error(self, problem: Problem, theta: Floats) -> Floats:
        """The error of each θ along the last axis, with this problem's features."""
        return value_error(problem, self.values, self.weights, theta)


def truth_of(problem: Problem) -> Truth:
    """Raises `NoAnswer` where there are no true values, or no norm to measure them in."""
    weights = weights_of(problem, "td")
    model = Model(weights, choose_arithmetic(weights, "auto"))
    ends, mixes = assumptions.termination(model), assumptions.irreducibility(problem)
    unasked = assumptions.Finding(UNDECIDED)
    found = assumptions.Assumptions(ends, mixes, unasked, unasked)
    exists, doubts = compute_arrays(model, found, with_C=False)
    for name, finding in ("values", ends), ("stationary", mixes):
        if name not in exists or doubts:
            reason = " ".join(doubts) or f"{finding.reason} {finding.repair}"
            raise NoAnswer(f"No error can be measured. {reason}")
    d, d_i = (scaled_weights(problem, norm_weights(model, norm)) for norm in ("d", "interest"))
    if not d_i.any():
        raise NoAnswer("No error can be measured: no state that runs keep visiting has interest.")
    return Truth(model.v.floats(), d, d_i)
