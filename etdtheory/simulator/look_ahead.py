"""Control variates that take most of the noise out of the C, b and m of reweighted runs.

A run's *surprise* in a state is the trace that its branches carried there, less what the chances of
their steps led one to expect. Its mean is 0, and so is the mean of anything linear in it. What the
surprises go on to add over the next few steps is therefore subtracted. A mistake in working that
out would cost precision, but could not move the mean, which stays that of the sampled traces.
The last step's reward and next features count at their means. The visits count at their means some
steps later, which are the same only once a run has forgotten its start.
"""

import numpy as np
from scipy import sparse

from etdtheory.problem import Problem
from etdtheory.simulator.kernel.branch_sums import (
    ARRIVING,
    LEAVING,
    ROOTED,
    VISITS,
    Totals,
)
from etdtheory.simulator.kernel.memory import Floats, Records
from etdtheory.simulator.kernel.recursion import emphasis

STEPS_AHEAD = 24
"""It is fixed, so that no equation of the chain is solved. What lies beyond stays as sampled."""
_MOST_ENTRIES = 2**18


def can_look_ahead(problem: Problem) -> bool:
    """Whether it takes at most a few milliseconds for each run and record."""
    return len(problem.successor) * problem.n_features <= _MOST_ENTRIES


class LookAhead:
    """The chances of one step under each policy, and what that step adds to C and b on average."""

    def __init__(self, problem: Problem, rates: Records) -> None:
        self._end, self._rates, self._Phi = problem.end, rates, problem.features.floats.toarray()
        self._behavior, self._target = (
            sparse.csr_array(
                (_chances(problem, policy.floats), (problem.successor, problem.outcome_state)),
                shape=(problem.n_states,) * 2,
            )
            for policy in (problem.behavior, problem.target)
        )
        self._slopes = self._target.T @ (rates["gamma"][:, None] * self._Phi) - self._Phi
        rewards = _chances(problem, problem.target.floats) * problem.reward.floats
        self._rewards = np.bincount(problem.outcome_state, rewards, problem.n_states)

    def means(self, totals: Totals, restarts: int) -> tuple[Floats, Floats, Floats]:
        """One run's C, b and m, from what the kernel added up as `FLOWS`."""
        rates, end, visits = self._rates, self._end, totals.flows[VISITS].copy()
        if end is not None:
            visits[end] = restarts
        # A stationary run is as likely to be in a state some steps later.
        for _ in range(STEPS_AHEAD):
            visits = self._behavior @ visits
        e, M = totals.sums[0, LEAVING].copy(), totals.emphasis.copy()
        due = rates["interest"] * visits
        if end is not None:  # No branch leaves from there, and M is the interest.
            M[end], due[end] = due[end], 0

        # Each name from here on is a surprise in that quantity, or what has become of one.
        fed = totals.flows[ROOTED] - due
        in_F = totals.flows[ARRIVING] - self._target @ totals.flows[LEAVING]
        in_e = totals.sums[0, ARRIVING] - self._target @ e
        fade = (rates["lambda_"] * rates["gamma"])[:, None]
        for _ in range(STEPS_AHEAD):
            in_F = rates["beta"] * in_F + fed
            in_M = emphasis(rates["lambda_"], fed, in_F)
            in_e = fade * in_e + in_M[:, None] * self._Phi
            e, M = e - in_e, M - in_M
            fed, in_F, in_e = 0 * fed, self._target @ in_F, self._target @ in_e
        steps = visits.sum()
        return e.T @ self._slopes / steps, e.T @ self._rewards / steps, M / steps


def _chances(problem: Problem, policy: Floats) -> Floats:
    return policy[problem.outcome_choice] * problem.probability.floats
