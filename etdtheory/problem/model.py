"""The immutable, validated problem.

There are N states and n features. A *choice* is a state with an action available there, and an
*outcome* is one thing that a choice can lead to. The K choices are sorted by state and then action,
and the T outcomes by choice.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.algebra.numbers import Indices, Numbers, Table, offsets_of, owners
from etdtheory.errors import ProblemError
from etdtheory.problem.messages import shown
from etdtheory.problem.names import Axis, name_of
from etdtheory.problem.parameters import Parameter

if TYPE_CHECKING:
    from etdtheory.problem.dynamics import Dynamics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem:
    """A finite MDP with two policies, features, and a discount, λ and interest for each state.

    Make one with `load`, `from_keys`, `from_arrays`, `from_gymnasium` or `from_transitions`.
    """

    name: str
    description: str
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
    features: Table
    start: Numbers | None
    theta0: Numbers

    end: int | None = None
    """The state that was added to join episodes. It is the last."""
    dropped: Sequence[str] = ()
    kept: Indices | None = None
    """Where states were dropped or added: the user's own position of each state but `end`."""
    uncovered: tuple[tuple[str, str], ...] = ()
    """The states and actions that the target takes and the behavior never does."""
    notes: tuple[str, ...] = ()
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    """The parameters that are kept as symbols, in the order of the polynomials' variables."""
    source: Mapping[str, Any] = field(default_factory=dict)
    """The keys as given, from which `replace` and `save` work."""
    dynamics: "Dynamics"
    """The transitions among the user's own states, before any was dropped."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                _frozen(value)

    @property
    def n_states(self) -> int:
        return len(self.states)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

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

    @cached_property
    def _state_axis(self) -> Axis:
        return Axis("state", self.states)

    def index(self, name: str | int) -> int:
        """Our position of the state that the user calls `name`."""
        text = name_of("state", name)
        if self._state_axis.find(text) is None and text in self.dropped:
            raise ProblemError(f"State {shown(name)} was dropped: no episode reaches it.")
        return self._state_axis.position("index", name)

    def expand(self, vector: ArrayLike, fill: float = np.nan) -> NDArray[np.float64]:
        """From a row per state of ours to a row per state of the user's, with `fill` if dropped."""
        values = np.array(vector, dtype=np.float64)
        if not values.ndim or len(values) not in (self.n_states, self.end):
            raise ProblemError(
                f"expand: got shape {values.shape}, expected {self.n_states} rows, one per state."
            )
        if self.kept is None:
            return values
        expanded = np.full((len(self.dynamics.states), *values.shape[1:]), fill, dtype=np.float64)
        expanded[self.kept] = values[: len(self.kept)]
        return expanded

    def replace(self, **keys: Any) -> "Problem":
        """A copy with some keys changed. Rows are for the user's own states, as at the start."""
        from etdtheory.problem.building import rebuild

        return rebuild(self, keys, self.free)

    def symbolic(self, names: Iterable[str] | None = None) -> "Problem":
        """The problem for generic values of these parameters, or of all. The rest stay numbers."""
        from etdtheory.problem.building import rebuild

        chosen = self.parameters if names is None else [names] if isinstance(names, str) else names
        return rebuild(self, {}, tuple(dict.fromkeys(chosen)))

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "Problem":
        """From a mapping with the keys of a problem file."""
        from etdtheory.problem.building import build

        return build(keys)

    @classmethod
    def from_arrays(cls, P: Any = None, R: Any = None, **keys: Any) -> "Problem":
        """From transition probabilities and rewards, dense or sparse, and a file's other keys."""
        return cls.from_keys({"P": P, "R": R, **keys})

    def __repr__(self) -> str:
        return f"<Problem {self.name!r}: {self.n_states} states, {self.n_features} features>"


def _frozen(array: Any) -> Any:
    array.flags.writeable = False
    return array
