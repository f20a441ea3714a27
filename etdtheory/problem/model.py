"""The immutable, validated problem."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from etdtheory.algebra.groups import Indices
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.formatting import count
from etdtheory.problem.arrays import plain_array, refuse_joined_rows
from etdtheory.problem.checking.check import check_nothing_strayed, checked_fields
from etdtheory.problem.checking.episodes import never_leaving, terminal_advice, visited_states
from etdtheory.problem.files.disk import PathLike
from etdtheory.problem.files.stored import keys_as_text, write_keys
from etdtheory.problem.messages import shown, unexpected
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
from etdtheory.problem.values.names import Axis
from etdtheory.problem.values.parameters import Parameter
from etdtheory.status import with_status_line

_SHAPING = {*DYNAMICS_KEYS, "states", "actions", "terminal", "parameters", "values"}
_PROBABILITIES = {"transitions", "P", *CHAINS, *POLICIES, "start"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Problem(Mdp):
    """A finite MDP with two policies, features, and a discount, λ and interest for each state.

    Make one with `load`, `from_keys`, `from_arrays`, `from_gymnasium` or `from_transitions`, and
    get its arrays back with `array`. It has N states and n features, and never changes.

    Attributes:
        states, actions: Their names, in the order of every array. With episodes, the states
            include the added one whose position is `end`.
        dropped: Your states that are left out, since they are terminal or no run reaches them.

    Example:
        >>> import etdtheory as etd
        >>> etd.load("five-state")
        <Problem 'Five-state chain': 5 states, 3 features>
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
        """Return a copy of a key's numbers as floats, with a row for each of `states`.

        Args:
            name: "features", "target", "behavior", "gamma", "lambda", "interest", "start", "P",
                "R", "target_chain", "behavior_chain" or "theta0". A large matrix that is mostly
                zeros comes as a SciPy sparse array. `expand` gives rows for your own states.

        >>> import etdtheory as etd
        >>> etd.load("two-state").array("features").tolist()
        [[1.0], [2.0]]
        """
        return plain_array(self, self.features, self.theta0, name)

    @cached_property
    def _state_axis(self) -> Axis:
        return Axis("state", self.states)

    def index(self, name: str | int | tuple[Any, ...]) -> int:
        """Return the position in `states` of the state that you call `name`."""
        if not self._state_axis.has(name) and Axis("state", self.dropped).has(name):
            raise ProblemError(f"State {shown(name)} was dropped: no run reaches it.")
        return self._state_axis.position("index", name)

    def expand(self, vector: ArrayLike, fill: float = np.nan) -> NDArray[np.float64]:
        """Turn `vector`, with a row for each of `states`, into one with a row for each of yours.

        >>> table = {0: {0: [(1.0, 1, -1, True)]}}  # State 1 is terminal, so it is dropped.
        >>> Problem.from_gymnasium(table, start=0, gamma=1).expand([-1, 0], fill=9).tolist()
        [-1.0, 9.0]
        """
        dense = vector.toarray() if isinstance(vector, sparse.sparray | sparse.spmatrix) else vector
        try:
            values = np.ma.array(dense, dtype=np.float64, copy=True).filled(np.nan)
        except (TypeError, ValueError):
            raise unexpected("expand", vector, "numbers, with a row for each state") from None
        if not values.ndim or len(values) not in (self.n_states, self.end):
            raise ProblemError(
                f"expand: got shape {values.shape}, expected {self.n_states} rows, one per state."
            )
        if self.kept is None:
            return values
        expanded = np.full((len(self.dynamics.states), *values.shape[1:]), fill, dtype=np.float64)
        expanded[self.kept] = values[: len(self.kept)]
        return expanded

    @with_status_line
    def replace(self, **keys: object) -> "Problem":
        """Return a copy with other values for some `keys` of a problem file, or for parameters.

        Rows are for your own states, as at the start.

        >>> import etdtheory as etd
        >>> etd.load("two-state").replace(lambda_=0.5).array("lambda").tolist()
        [0.5, 0.5]
        """
        changes = changes_to(self.draft, keys)
        refuse_joined_rows(self, changes)
        return self._rebuilt(changes, self.free)

    @with_status_line
    def symbolic(self, names: Iterable[str] | None = None) -> "Problem":
        """Return the problem with the parameters in `names`, or all of them, kept as symbols."""
        chosen = self.parameters if names is None else [names] if isinstance(names, str) else names
        if not isinstance(chosen, Iterable):
            raise unexpected("names", names, "a parameter's name, or a list of them")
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
    @with_status_line
    def from_keys(cls, keys: Mapping[str, Any], *changes: Mapping[str, Any]) -> "Problem":
        """Make a problem from the `keys` of a problem file, and any `changes` as for `replace`.

        >>> keys = {"target_chain": [[1]], "behavior_chain": [[1]], "R": [1], "gamma": 0.5}
        >>> Problem.from_keys(keys, {"features": [[1]]}).n_states
        1
        """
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
    @with_status_line
    def from_arrays(cls, P: object = None, R: object = None, **keys: object) -> "Problem":
        """Make a problem from arrays, dense or sparse.

        Args:
            P: The transition probabilities, by [state][action][next state] or as `layout` says.
            R: The rewards, as one number, by [state], by [state][action], or like `P`.
            keys: The other keys of a problem file, with `lambda_` for `lambda`. `layout` may be
                "action-first" or "action-last". With `s_indices` and `a_indices`, `P` has a row and
                `R` an entry for each pair that they list.

        >>> keys = dict(target=[1], behavior=[1], features="tabular", gamma=0.9)
        >>> Problem.from_arrays([[[0, 1]], [[1, 0]]], [0, 1], **keys).n_states
        2
        """
        return cls.from_keys({"P": P, "R": R, **keys})

    @classmethod
    @with_status_line
    def from_gymnasium(cls, env: object, **keys: object) -> "Problem":
        """Make a problem from an environment's transition table. Time limits are ignored.

        Args:
            env: The environment, or its bare table `P[state][action]`, which needs a `start`.
            keys: Keys of a problem file, of which `gamma` is required. Policies and features have a
                row for each of the environment's states. By default they are uniform and tabular.

        >>> list(Problem.from_gymnasium({0: {0: [(1.0, 0, -1, True)]}}, start=0, gamma=1).states)
        ['0', 'end']
        """
        return cls.from_keys(environment_keys(env), keys)

    @classmethod
    @with_status_line
    def from_transitions(
        cls,
        states: object,
        actions: object,
        rewards: object,
        next_states: object,
        terminated: object = None,
        truncated: object = None,
        *,
        discretize: Callable[[Any], Any] | None = None,
        all_states: int | Sequence[Any] | None = None,
        all_actions: int | Sequence[Any] | None = None,
        untried: Literal["refuse", "renormalize"] = "refuse",
        autoreset: bool | None = None,
        **keys: object,
    ) -> "Problem":
        """Estimate a model from a log, by counting.

        Args:
            states, actions, rewards, next_states: An entry for each transition.
            terminated, truncated: Gymnasium's flags for an episode's end and for a time limit.
            discretize: A function from an observation to its state.
            all_states, all_actions: The names in their order, or how many there are.
            untried: What to do if a policy takes an action that the log lacks.
            autoreset: Whether a step that only resets follows each episode, as with Gymnasium's
                `Autoreset` and vector environments. By default the log itself must show it.
            keys: Keys of a problem file. `behavior` and `start` default to the logged frequencies.

        >>> keys = dict(target="uniform", features="tabular", gamma=0.9)
        >>> Problem.from_transitions([0, 1], [0, 0], [0, 5], [1, 0], **keys).array("R").tolist()
        [[0.0], [5.0]]
        """
        columns = {"states": states, "actions": actions, "rewards": rewards}
        columns |= {"next_states": next_states, "terminated": terminated, "truncated": truncated}
        keys |= {"states": all_states, "actions": all_actions}
        return cls.from_keys(estimated_keys(columns, keys, discretize, untried, autoreset))

    @with_status_line
    def action_values(self, features: object = "tabular", **keys: object) -> "Problem":
        """Return the problem whose values are q_π. Its states are the pairs, by state, then action.

        Args:
            features: "tabular", a row for each pair, or a function of the state and the action.
            keys: Other changes, as for `replace`.

        >>> import etdtheory as etd
        >>> etd.load("two-state").action_values().n_states
        4
        """
        return self.replace(**{"values": "action", "features": features, "theta0": None, **keys})

    @with_status_line
    def save(self, path: PathLike) -> None:
        """Write the problem to `path`, a .toml, .json or .npz file that loads back equal."""
        write_keys(self.draft, path)

    @with_status_line
    def to_toml(self) -> str:
        """Return the text that `save` writes to a .toml file."""
        return keys_as_text(self.draft, ".toml")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Problem):
            return NotImplemented
        compared = (each.name for each in fields(self) if each.name not in ("draft", "dynamics"))
        return self is other or all(_equal(getattr(self, k), getattr(other, k)) for k in compared)

    def __hash__(self) -> int:
        return hash((self.name, self.features.shape))

    def __repr__(self) -> str:
        size = f"{count(self.n_states, 'state')}, {count(self.n_features, 'feature')}"
        return f"<Problem {self.name!r}: {size}>"


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, NumberMatrix):
        return all(map(_equal, vars(left).values(), vars(right).values()))
    if isinstance(left, Numbers):
        return isinstance(right, Numbers) and left.equals(right)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    return bool(left == right)


def episode_advice(problem: Problem, trapping: Indices) -> str | None:
    """The key to add for states that runs cannot leave, if no action at all leaves one of them."""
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
