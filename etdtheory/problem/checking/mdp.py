"""A finite MDP with two policies, and a discount, λ and interest for each of its N states.

A *choice* is a state with an action available there, and an *outcome* is one thing that a choice
can lead to. The K choices are sorted by state and then action, and the T outcomes by choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from etdtheory.algebra.groups import Indices, offsets_of, owners
from etdtheory.algebra.numbers import Numbers
from etdtheory.problem.values.forms.dynamics import Dynamics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mdp:
    """Until its episodes are joined, a successor of N ends one."""

    states: Sequence[str]
    actions: Sequence[str]

    choice_state: Indices
    choice_action: Indices
    target: Numbers
    behavior: Numbers

    outcome_offsets: Indices
    successor: Indices
    probability: Numbers
    reward: Numbers
    reward_sd: Numbers

    gamma: Numbers
    lambda_: Numbers
    interest: Numbers
    start: Numbers | None

    dynamics: Dynamics
    """The transitions among the user's own states, before any was dropped."""
    end: int | None = None
    """The state that was added to join episodes. It is the last."""
    dropped: Sequence[str] = ()
    kept: Indices | None = None
    """Where states were dropped or added: the user's own position of each state but `end`."""
    pair_target: Numbers | None = None
    pair_behavior: Numbers | None = None
    """Where the states are pairs: each policy's chance of the action in each of the user's own."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # Unpickled arrays are writable.

    @property
    def n_states(self) -> int:
        return len(self.states)

    @cached_property
    def choice_offsets(self) -> Indices:
        return _frozen(offsets_of(np.bincount(self.choice_state, minlength=self.n_states)))

    @cached_property
    def outcome_choice(self) -> Indices:
        return _frozen(owners(self.outcome_offsets))

    @cached_property
    def outcome_state(self) -> Indices:
        return _frozen(np.repeat(self.choice_state, np.diff(self.outcome_offsets)))

    @cached_property
    def ratios(self) -> NDArray[np.float64]:
        """ρ for each choice, and 0 where the behavior is 0."""
        target, behavior = self.target.floats, self.behavior.floats
        with np.errstate(over="ignore"):
            ratios = np.divide(target, behavior, out=np.zeros(len(target)), where=behavior > 0)
        return _frozen(ratios)

    @cached_property
    def chances(self) -> tuple[Numbers, Numbers]:
        """π and μ for each choice: the two policies' chances of the action that it takes.

        Among pairs a choice also picks an outcome, whose probability is no part of these.
        """
        if self.pair_target is None or self.pair_behavior is None:
            return self.target, self.behavior
        ending = len(self.pair_target)
        own = np.append(np.arange(ending) if self.kept is None else self.kept, ending)
        pairs = own[self.successor[self.outcome_offsets[:-1]]]
        pairs[self.choice_state == self.end] = ending
        pi, mu = (
            Numbers.concatenate([policy, Numbers.of([1])])[pairs]
            for policy in (self.pair_target, self.pair_behavior)
        )
        return pi, mu

    def graph(self, policy: Numbers, entering: NDArray[np.bool_] | None = None) -> sparse.csr_array:
        """The transitions possible under a policy, perhaps only those entering marked states."""
        possible = np.repeat(policy.support, np.diff(self.outcome_offsets))
        if entering is not None:
            possible &= entering[self.successor]
        N, K = self.n_states, len(policy)
        outcomes = sparse.csr_array((possible, self.successor, self.outcome_offsets), shape=(K, N))
        choices = (np.ones(K, bool), np.arange(K, dtype=self.successor.dtype), self.choice_offsets)
        # A product merges repeats and drops impossible entries, without sorting any row.
        return sparse.csr_array(choices, shape=(N, K)) @ outcomes


def mdp_of(dynamics: Dynamics, **rest: Any) -> Mdp:
    """The MDP on the user's own states, given its policies, γ, λ, interest and start."""
    shared: dict[str, Any] = {key: getattr(dynamics, key) for key in _TRANSITIONS}
    names: dict[str, Any] = {"states": dynamics.states.names, "actions": dynamics.actions.names}
    return Mdp(**shared, **names, **rest, dynamics=dynamics)


_TRANSITIONS = (
    *("choice_state", "choice_action", "outcome_offsets"),
    *("successor", "probability", "reward", "reward_sd"),
)


def fields_of(mdp: Mdp) -> dict[str, Any]:
    return {field.name: getattr(mdp, field.name) for field in fields(Mdp)}


def _frozen(array: Any) -> Any:
    array.flags.writeable = False
    return array
