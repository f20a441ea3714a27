"""The key to add to a task that has episodes, or walls, and does not say so."""

import numpy as np

from etdtheory.algebra.groups import Indices
from etdtheory.problem.checking.episodes import never_leaving, terminal_advice, visited_states
from etdtheory.problem.model import Problem


def episode_advice(problem: Problem, trapping: Indices) -> str | None:
    """For states that runs cannot leave. None unless no action at all leaves one of them."""
    own = trapping[trapping != problem.end]
    own = own if problem.kept is None else problem.kept[own]
    if problem.dynamics.states.kind == "pair":
        problem = problem.replace(values="state", features="tabular", theta0=None)
        own = problem.dynamics.choice_state[own]
    dynamics = problem.dynamics
    stuck = never_leaving(dynamics) & dynamics.acting
    if problem.kept is not None:
        stuck &= dynamics.having(problem.kept)
    visited = visited_states(problem, keep=False) if problem.kept is None else None
    if visited is not None and not visited[own].all() and not (stuck & visited).any():
        return 'No run from `start` reaches some states. To drop them, add `unreached = "drop"`.'
    if not stuck[own].any() or np.array_equal(stuck, dynamics.acting):
        return None
    return terminal_advice(dynamics, stuck, problem.start is not None)
