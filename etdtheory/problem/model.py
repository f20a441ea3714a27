"""The immutable, validated problem.

There are N states and n features. A *choice* is a state with an action available there, and an
*outcome* is one thing that a choice can lead to. The K choices are sorted by state and then action,
and the T outcomes by choice.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.algebra.groups import Indices, offsets_of, owners
from etdtheory.algebra.numbers import Numbers, Table
from etdtheory.errors import ProblemError
from etdtheory.problem.files.disk import PathLike
from etdtheory.problem.messages import shown
from etdtheory.problem.values.names import Axis, name_of
from etdtheory.problem.values.parameters import Parameter

if TYPE_CHECKING:
    from etdtheory.problem.values.forms.dynamics import Dynamics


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

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()  # Unpickled arrays are writable.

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

    def index(self, name: str | int | tuple[Any, ...]) -> int:
        """Our position of the state that the user calls `name`."""
        text = name_of("state", name)
        if self._state_axis.find(text) is None and text in self.dropped:
            raise ProblemError(f"State {shown(name)} was dropped: no run reaches it.")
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
        from etdtheory.problem.checking.check import rebuild

        return rebuild(self, keys, self.free)

    def symbolic(self, names: Iterable[str] | None = None) -> "Problem":
        """The problem for generic values of these parameters, or of all. The rest stay numbers."""
        from etdtheory.problem.checking.check import rebuild

        chosen = self.parameters if names is None else [names] if isinstance(names, str) else names
        return rebuild(self, {}, tuple(dict.fromkeys(chosen)))

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any]) -> "Problem":
        """From a mapping with the keys of a problem file."""
        from etdtheory.problem.checking.check import build

        return build(keys)

    @classmethod
    def from_arrays(cls, P: Any = None, R: Any = None, **keys: Any) -> "Problem":
        """From transition probabilities and rewards, dense or sparse, and a file's other keys."""
        return cls.from_keys({"P": P, "R": R, **keys})

    @classmethod
    def from_gymnasium(cls, env: Any, **keys: Any) -> "Problem":
        """From an environment's transition table. `gamma` is required, and time limits are ignored.

        Policies and features have a row per state of the environment; by default they are uniform
        and tabular.
        """
        from etdtheory.problem.checking.check import build
        from etdtheory.problem.sources.environments import environment_keys, require_gamma

        stored = environment_keys(env)
        require_gamma(keys)
        return build(stored, keys)

    @classmethod
    def from_transitions(
        cls,
        states: Any,
        actions: Any,
        rewards: Any,
        next_states: Any,
        terminated: Any = None,
        truncated: Any = None,
        *,
        discretize: Callable[[Any], Any] | None = None,
        all_states: int | Sequence[Any] | None = None,
        all_actions: int | Sequence[Any] | None = None,
        untried: Literal["refuse", "renormalize"] = "refuse",
        **keys: Any,
    ) -> "Problem":
        """A model estimated from a log, which has an entry per transition in each column.

        `discretize` maps an observation to its state. `behavior` and `start` default to the logged
        frequencies. `untried` says what to do if a policy takes an action that the log lacks.
        `all_states` and `all_actions` fix the names and their order, or give their number.
        """
        from etdtheory.problem.sources.estimation import estimated_keys

        columns = {"states": states, "actions": actions, "rewards": rewards}
        columns |= {"next_states": next_states, "terminated": terminated, "truncated": truncated}
        keys |= {"states": all_states, "actions": all_actions}
        return cls.from_keys(estimated_keys(columns, discretize, untried, keys))

    def action_values(self, features: Any = "tabular", **keys: Any) -> "Problem":
        """The problem whose values are q_π. Its states are the pairs, by state and then action."""
        return self.replace(**{"values": "action", "features": features, "theta0": None, **keys})

    def save(self, path: PathLike) -> None:
        """Write a .toml, .json or .npz file that loads back equal."""
        from etdtheory.problem.files.stored import write_keys

        write_keys(self.source, path)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return NotImplemented
        compared = (each.name for each in fields(self) if each.name not in ("source", "dynamics"))
        return self is other or all(_equal(getattr(self, k), getattr(other, k)) for k in compared)

    def __hash__(self) -> int:
        return hash((self.name, self.features.shape))

    def __repr__(self) -> str:
        return f"<Problem {self.name!r}: {self.n_states} states, {self.n_features} features>"


def fields_of(dynamics: "Dynamics") -> dict[str, Any]:
    """The fields that a draft `Problem` takes from its dynamics."""
    shared = {key: value for key, value in vars(dynamics).items() if key != "notes"}
    names = {"states": dynamics.states.names, "actions": dynamics.actions.names}
    return shared | names | {"dynamics": dynamics}


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, Table):
        return all(map(_equal, vars(left).values(), vars(right).values()))
    if isinstance(left, Numbers):
        return isinstance(right, Numbers) and left.equals(right)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    return bool(left == right)


def _frozen(array: Any) -> Any:
    array.flags.writeable = False
    return array
