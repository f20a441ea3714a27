"""The dynamics in one shape, whichever form they came in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.numbers import Numbers
from etdtheory.problem.values.names import Axis

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Dynamics:
    """As in `Mdp`, but on the user's own N states. A successor of N ends the episode."""

    states: Axis
    actions: Axis
    choice_state: Indices
    choice_action: Indices
    outcome_offsets: Indices
    successor: Indices
    probability: Numbers
    reward: Numbers
    reward_sd: Numbers
    paying: Mask | None = None
    """If rewards were given by state: the states that have one, with transitions or not."""
    terminal: Mask | None = None
    """The states that the key `terminal` named. They have no choices."""
    notes: tuple[str, ...] = ()

    @property
    def outcome_state(self) -> Indices:
        return np.repeat(self.choice_state, np.diff(self.outcome_offsets))

    @property
    def acting(self) -> Mask:
        """The states that have transitions."""
        return self.having(self.choice_state)

    def having(self, states: Indices) -> Mask:
        """Marks the states that occur among these."""
        return np.bincount(states, minlength=len(self.states) + 1)[:-1] > 0
