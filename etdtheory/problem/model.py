"""The immutable, validated problem."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.arrays import plain_array, refuse_joined_rows
from etdtheory.problem.checking.check import check_nothing_strayed, checked_fields
from etdtheory.problem.files.disk import PathLike
from etdtheory.problem.files.stored import write_keys
from etdtheory.problem.messages import shown
from etdtheory.problem.sources.environments import environment_keys
from etdtheory.problem.sources.estimation import estimated_keys
from etdtheory.problem.values.draft import (
    CHAINS,
    DYNAMICS_KEYS,
    POLICIES,
    Draft,
    changes_to,
    draft_of,
)
from etdtheory.problem.values.mdp import Mdp
from etdtheory.problem.values.names import Axis, name_of
from etdtheory.problem.values.parameters import Parameter

_SHAPING = {*DYNAMICS_KEYS, "states", "actions", "terminal", "parameters", "values"}
_PROBABILITIES = {"transitions", "P", *CHAINS, *POLICIES, "start"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(Mdp):
    """A finite MDP with two policies, features, and a discount, λ and interest for each state.

    Make one with `load`, `from_keys`, `from_arrays`, `from_gymnasium` or `from_transitions`, and
    get its arrays back with `array`. It has N states and n features.
    """

    name: str
    description: str
    features: NumberMatrix
    theta0: Numbers

    uncovered: tuple[tuple[str, str], ...] = ()
    """The states and actions that the target takes and the behavior never does."""
    notes: tuple[str, ...] = ()
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    free: tuple[str, ...] = ()
    """The parameters that are kept as symbols, in the order of the polynomials' variables."""
    draft: Draft = field(default_factory=dict)
    """The keys as given, from which `replace` and `save` work. No other package reads them."""

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    def array(self, name: str) -> NDArray[np.float64] | sparse.csr_array:
        """A copy of a key's numbers as floats, with a row for each of `states`.

        `name` is "features", "target", "behavior", "gamma", "lambda", "interest", "start", "P",
        "R", "target_chain", "behavior_chain" or "theta0". A large matrix that is mostly zeros
        comes as a SciPy sparse array. `expand` gives rows for the user's own states.
        """
        return plain_array(self, self.features, self.theta0, name)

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
        dense = vector.toarray() if isinstance(vector, sparse.sparray) else vector
        values = np.ma.array(dense, dtype=np.float64, copy=True).filled(np.nan)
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
        changes = changes_to(self.draft, keys)
        refuse_joined_rows(self, changes)
        return self._rebuilt(changes, self.free)

    def symbolic(self, names: Iterable[str] | None = None) -> "Problem":
        """The problem for generic values of these parameters, or of all. The rest stay numbers."""
        chosen = self.parameters if names is None else [names] if isinstance(names, str) else names
        return self._rebuilt({}, tuple(dict.fromkeys(chosen)))

    def _rebuilt(self, changes: Draft, free: tuple[str, ...]) -> "Problem":
        same = free == self.free and _SHAPING.isdisjoint(changes)
        known = self.dynamics if same and self.dynamics.states.kind == "state" else None
        changed = Problem(**checked_fields(self.draft | changes, free, known, changes))
        if not _PROBABILITIES.isdisjoint(changes):
            changed._check_identities()
        return changed

    def _check_identities(self) -> None:
        """Rows must sum to 1 for all values of the parameters, and not just for the given ones."""
        if len(self.free) < len(self.parameters):
            checked_fields(self.draft, tuple(self.parameters))

    @classmethod
    def from_keys(cls, keys: Mapping[str, Any], *changes: Mapping[str, Any]) -> "Problem":
        """From a mapping with the keys of a problem file, and any changes, as for `replace`."""
        draft = draft_of(keys)
        check_nothing_strayed(draft)
        changed: set[str] = set()
        for each in changes:
            draft |= (new := changes_to(draft, each))
            changed.update(new)
        problem = cls(**checked_fields(draft, changed=changed))
        problem._check_identities()
        return problem

    @classmethod
    def from_arrays(cls, P: Any = None, R: Any = None, **keys: Any) -> "Problem":
        """From transition probabilities and rewards, dense or sparse, and a file's other keys."""
        return cls.from_keys({"P": P, "R": R, **keys})

    @classmethod
    def from_gymnasium(cls, env: Any, **keys: Any) -> "Problem":
        """From an environment, or from its bare table `P[state][action]` with a `start`.

        `gamma` is required, and time limits are ignored. Policies and features have a row per
        state of the environment; by default they are uniform and tabular.
        """
        return cls.from_keys(environment_keys(env), keys)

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
        autoreset: bool | None = None,
        **keys: Any,
    ) -> "Problem":
        """A model estimated from a log, which has an entry per transition in each column.

        `discretize` maps an observation to its state. `behavior` and `start` default to the logged
        frequencies. `untried` says what to do if a policy takes an action that the log lacks.
        `all_states` and `all_actions` fix the names and their order, or give their number.
        `autoreset` says whether each episode is followed by a step that only resets, as with
        Gymnasium's `Autoreset` and vector environments. By default the log itself must show it.
        """
        columns = {"states": states, "actions": actions, "rewards": rewards}
        columns |= {"next_states": next_states, "terminated": terminated, "truncated": truncated}
        keys |= {"states": all_states, "actions": all_actions}
        return cls.from_keys(estimated_keys(columns, keys, discretize, untried, autoreset))

    def action_values(self, features: Any = "tabular", **keys: Any) -> "Problem":
        """The problem whose values are q_π. Its states are the pairs, by state and then action."""
        return self.replace(**{"values": "action", "features": features, "theta0": None, **keys})

    def save(self, path: PathLike) -> None:
        """Write a .toml, .json or .npz file that loads back equal."""
        write_keys(self.draft, path)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return NotImplemented
        compared = (each.name for each in fields(self) if each.name not in ("draft", "dynamics"))
        return self is other or all(_equal(getattr(self, k), getattr(other, k)) for k in compared)

    def __hash__(self) -> int:
        return hash((self.name, self.features.shape))

    def __repr__(self) -> str:
        return f"<Problem {self.name!r}: {self.n_states} states, {self.n_features} features>"


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, NumberMatrix):
        return all(map(_equal, vars(left).values(), vars(right).values()))
    if isinstance(left, Numbers):
        return isinstance(right, Numbers) and left.equals(right)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    return bool(left == right)
