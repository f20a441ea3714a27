"""The noise that the theory predicts for the rest point of reweighted runs.

The spread between runs shows only what they have met. This also counts what they have not: a rare
reward, and a rare state that holds a branch or a run for many steps once it is entered. It is an
estimate, which takes e/H at its mean in each state. `kernel.branching` explains the terms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from etdtheory.algebra.arithmetic import Floats, MMatrix
from etdtheory.algebra.floats.floating import Floating
from etdtheory.comparison.sizes import transition_share
from etdtheory.comparison.time_scales import TimeScales
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.model import Model
from etdtheory.theory.outcomes import Outcomes
from etdtheory.theory.traces.moments import eligibility_means


@dataclass(frozen=True, eq=False)
class BranchNoise:
    """Its methods raise `Undecided` where floats cannot solve the chains."""

    analysis: Analysis
    response: Floats
    """The matrix that turns an error in Cθ + b into one in the rest point."""
    roots: int
    """How many branches all the runs made."""
    steps: int
    """How many ordinary steps they could leave from."""

    def standard_error(self, theta: Floats) -> float:
        """The root mean square error of the rest point, by the TD errors at this θ."""
        analysis, outcomes, model = self.analysis, Outcomes(self.analysis), self._model
        problem, pushes = analysis.problem, self._pushes
        chances, errors = outcomes.chances * outcomes.weights, outcomes.errors(theta)
        squares = outcomes.by_state(chances * (errors**2 + problem.reward_sd.floats**2))
        alone = self._visits @ (squares * (pushes**2).sum(axis=1))

        # These are the means of all that a branch adds from a state on, through e and through F.
        lambda_, beta = model.lambda_.floats()[:, None], model.beta.floats()[:, None]
        in_e = self._solve(model.bootstrap, pushes * outcomes.by_state(chances * errors)[:, None])
        in_F = self._solve(model.follow_on, (1 - lambda_) * in_e)
        later = problem.gamma.floats[:, None] * lambda_ * in_e + beta * in_F
        paired = pushes * (outcomes.by_states(chances * errors) @ later)
        along_branches = 2 * max(self._visits @ paired.sum(axis=1), 0)

        d = analysis.stationary
        by_root = self._interest[:, None] * (lambda_ * in_e + in_F)
        by_root -= d @ by_root
        later = self._solve(TimeScales(analysis).poisson, by_root) - by_root
        along_runs = 2 * max(d @ (by_root * later).sum(axis=1), 0)

        variance = (alone + along_branches) * d[self._interest > 0].sum() / self.roots
        return float(np.sqrt(variance + along_runs * transition_share(analysis) / self.steps))

    @cached_property
    def _model(self) -> Model:
        return Model(self.analysis.weights, Floating())

    @cached_property
    def _interest(self) -> Floats:
        """No branch leaves from `end`."""
        interest = self._model.interest.floats()
        return interest * (np.arange(len(interest)) != self.analysis.problem.end)

    @cached_property
    def _pushes(self) -> Floats:
        """For each state, how a TD error of 1 on a branch moves the rest point."""
        model = self._model
        e = eligibility_means(model, model.Phi).floats()
        H = model.mean_H.floats()
        return e @ self.response.T / np.where(H > 0, H, np.inf)[:, None]

    @cached_property
    def _visits(self) -> Floats:
        """How often branches are in each state, weighted by their root's interest squared."""
        model = self._model
        roots = model.arithmetic.constant(self.analysis.stationary * self._interest**2)
        fed = model.lambda_ * roots + model.one_minus_lambda * model.follow_on.solve_transposed(
            roots
        )
        return model.bootstrap.solve_transposed(fed).floats()

    def _solve(self, matrix: MMatrix, columns: Floats) -> Floats:
        return matrix.solve(self._model.arithmetic.constant(columns)).floats()
