"""A finite MDP: its transitions, and with them two policies, and γ, λ and interest for each state.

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

from etdtheory.algebra.groups import Indices, gather, offsets_of, owners
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.problem.values.names import Axis

Mask = NDArray[np.bool_]


class ReadOnlyArrays:
    """A base for frozen dataclasses, whose arrays cannot be written to either."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.__post_init__()  # Unpickled arrays are writable.


@dataclass(frozen=True, eq=False, repr=False)
class Transitions:
    """The choices and outcomes of N states. A successor of N ends the episode."""

    choice_state: Indices
    choice_action: Indices
    outcome_offsets: Indices
    successor: Indices
    probability: Numbers
    reward: Numbers
    reward_sd: Numbers

    @cached_property
    def outcome_state(self) -> Indices:
        return _frozen(np.repeat(self.choice_state, np.diff(self.outcome_offsets)))

    def only(self, choices: Indices, position: Indices) -> dict[str, Any]:
        """The fields for these choices alone, with each state s, and N too, at `position[s]`."""
        offsets, outcomes = gather(self.outcome_offsets, choices)
        position = position.astype(self.successor.dtype)
        return picked(self, "probability reward reward_sd", outcomes) | {
            "choice_state": position[self.choice_state[choices]],
            "choice_action": self.choice_action[choices],
            "outcome_offsets": offsets,
            "successor": position[self.successor[outcomes]],
        }


def picked(source: Transitions, names: str, index: Indices) -> dict[str, Any]:
    """The entries at `index` of each named field."""
    return {name: getattr(source, name)[index] for name in names.split()}


@dataclass(frozen=True, eq=False)
class Dynamics(Transitions):
    """The transitions among the user's own states, whichever form they came in."""

    states: Axis
    actions: Axis
    paying: Mask | None = None
    """If rewards were given by state: the states that have one, with transitions or not."""
    terminal: Mask | None = None
    """The states that the key `terminal` named. They have no choices."""
    notes: tuple[str, ...] = ()

    @property
    def acting(self) -> Mask:
        """The states that have transitions."""
        return self.having(self.choice_state)

    def having(self, states: Indices) -> Mask:
        """Marks the states that occur among these."""
        return np.bincount(states, minlength=len(self.states) + 1)[:-1] > 0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mdp(Transitions, ReadOnlyArrays):
    """Once its episodes are joined, they lead to `end`, and no successor is N."""

    states: Sequence[str]
    actions: Sequence[str]
    target: Numbers
    behavior: Numbers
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

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_without_end(self) -> int:
        """How many states there are apart from the added `end`. They come first."""
        return self.n_states if self.end is None else self.end

    @cached_property
    def choice_offsets(self) -> Indices:
        return _frozen(offsets_of(np.bincount(self.choice_state, minlength=self.n_states)))

    @cached_property
    def outcomes(self) -> NumberMatrix:
        """A row of probabilities for each choice, in which a successor may be repeated."""
        shape = len(self.choice_state), self.n_states
        return NumberMatrix(shape, self.outcome_offsets, self.successor, self.probability)

    @cached_property
    def outcome_choice(self) -> Indices:
        return _frozen(owners(self.outcome_offsets))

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
    names: dict[str, Any] = {"states": dynamics.states.names, "actions": dynamics.actions.names}
    return Mdp(**fields_of(dynamics, Transitions) | names | rest, dynamics=dynamics)


def fields_of(value: Transitions, kind: type[Transitions]) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(kind)}


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
