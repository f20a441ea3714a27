"""The forms in which people log trajectories, each brought to a row for every step."""

from collections.abc import Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import nearest, shown, unexpected
from etdtheory.simulator.memory import Floats
from etdtheory.simulator.reading import finite_array, whole

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Given(NamedTuple):
    """The user's columns. All but the first two may be None."""

    states: Any
    actions: Any
    rewards: Any
    next_states: Any
    terminated: Any
    truncated: Any

    @property
    def by_episode(self) -> bool:
        return _is_column(self.actions) and _is_column(next(iter(self.actions), None))

    @property
    def is_one_path(self) -> bool:
        """Whether a step's next state is known only from the entry after it."""
        return self.next_states is None and not self.by_episode


class Labels:
    """Turns the labels of states, or of actions, into positions. Text is a name.

    With episodes, a label may be a gap or name no state of the problem, as terminal states do.
    Such labels get the positions that follow the problem's own.
    """

    def __init__(self, problem: Problem, kind: str, own_numbers: bool = False) -> None:
        """A number is a position or, with `own_numbers`, the user's own number for a state."""
        self._problem, self._own_numbers = problem, own_numbers
        self._names = problem.states if kind == "state" else problem.actions
        self._may_be_terminal = kind == "state" and problem.end is not None
        self._outside: list[Any] = []
        self._known: dict[Any, int] = {}

    def positions(self, where: str, column: Any) -> Indices:
        items = _column(where, column)
        if isinstance(items, np.ndarray):
            plain = items.ndim == 1 and items.dtype.kind in "iu" and not self._own_numbers
            if plain and items.min(initial=0) >= 0 and items.max(initial=0) < len(self._names):
                return items.astype(np.int64)
            items = items.tolist()
        positions, known = np.empty(len(items), np.int64), self._known
        for t, item in enumerate(items):
            label = item if type(item) in (int, str) else _label(f"{where}[{t}]", item)
            if label not in known:
                known[label] = self._position(f"{where}[{t}]", label)
            positions[t] = known[label]
        return positions

    def shown(self, position: int) -> str:
        outside = position - len(self._names)
        return shown(self._names[position] if outside < 0 else self._outside[outside])

    def _position(self, where: str, label: int | str | None) -> int:
        if label is not None or self._problem.end is None:
            if isinstance(label, str):
                found = self._by_name.get(label)
            elif self._own_numbers and label is not None:
                found = self._by_own_number(label)
            else:
                found = whole(where, label, 0, len(self._names) - 1)
            if found is not None:
                return found
            if not self._may_be_terminal:
                hint = nearest(label, self._names)
                raise ProblemError(f"{where}: unknown name {shown(label)}. {hint}")
        self._outside.append(label)
        return len(self._names) + len(self._outside) - 1

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._names)}

    def _by_own_number(self, number: int) -> int | None:
        """States that are named by numbers go by those, and others by their place as given."""
        kept = self._problem.kept
        if kept is None or self._names[0].lstrip("-").isdecimal():
            return self._by_name.get(str(number))
        position = int(np.searchsorted(kept, number))
        return position if number in kept[position : position + 1] else None


@dataclass(frozen=True)
class Rows:
    """A log, whose rows may still include the resets between episodes."""

    number: Indices
    """The place of each row in the log, for messages."""
    state: Indices
    action: Indices
    following: Indices
    reward: Floats | None
    terminated: Flags | None
    truncated: Flags
    last: int
    """The last state that the log names."""
    stops_short: bool
    """Whether the log leaves out where its last step led."""
    states: Labels
    actions: Labels

    def without(self, resets: Flags) -> "Rows":
        """The other rows. If the last is a reset, the log ends where that reset began."""
        kept: Any = {k: v[~resets] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        if resets[-1:].any():
            return replace(self, **kept, last=int(self.state[-1]), stops_short=False)
        return replace(self, **kept)

    def refuse(self, faults: Flags, why: str, kind: type[ProblemError] = ProblemError) -> None:
        """Raise for the first row at fault. `why` may name its {state}, {action} and {next}."""
        if faults.any():
            t = int(faults.argmax())
            state, following = (self.states.shown(each[t]) for each in (self.state, self.following))
            why = why.format(state=state, action=self.actions.shown(self.action[t]), next=following)
            raise kind(f"Step {self.number[t]} {why}")


def rows_of(problem: Problem, given: Given, own_numbers: bool) -> Rows:
    if given.by_episode:
        given = _joined(given)
    states, actions = Labels(problem, "state", own_numbers), Labels(problem, "action")
    state = states.positions("states", given.states)
    action = actions.positions("actions", given.actions)
    steps = len(action)
    stops_short = given.is_one_path and problem.end is not None and len(state) == steps > 0
    if stops_short:
        state = np.append(state, problem.n_states - 1)  # That is `end`.
    if given.is_one_path:
        (state, following), last = _along_one_path(problem, state, steps), state[-1]
    else:
        following = states.positions("next_states", given.next_states)
        if not len(state) == len(following) == steps > 0:
            raise ProblemError(
                f"Got {len(state):,} states, {steps:,} actions and {len(following):,} next states, "
                "expected one of each for every step."
            )
        last = following[-1]
    rewards = None if given.rewards is None else finite_array("rewards", given.rewards, (steps,))
    terminated = _flags("terminated", given.terminated, steps)
    truncated = _flags("truncated", given.truncated, steps)
    truncated = np.zeros(steps, bool) if truncated is None else truncated
    columns = np.arange(steps), state, action, following, rewards, terminated, truncated
    return Rows(*columns, int(last), stops_short, states, actions)


def _along_one_path(problem: Problem, visited: Indices, steps: int) -> tuple[Indices, Indices]:
    """Where each step begins and where it leads, from the states in the order of their visits."""
    if len(visited) == steps + 1:
        return visited[:-1], visited[1:]
    if problem.end is not None and steps:
        acting = visited[:-1] < problem.end  # Terminal states may be listed without an action.
        if acting.sum() == steps:
            return visited[:-1][acting], visited[1:][acting]
    raise ProblemError(
        f"Got {len(visited):,} states and {steps:,} actions, expected one more state."
    )


def _joined(given: Given) -> Given:
    """The episodes one after another. One that does not terminate was cut short."""
    lengths = [len(_column(f"actions[{k}]", each)) for k, each in enumerate(given.actions)]
    columns: dict[str, Any] = {
        name: column if column is None else _episodes(name, column, lengths)
        for name, column in given._asdict().items()
    }
    visited = list(zip(columns["states"], lengths, strict=True))
    columns["states"] = [episode[:steps] for episode, steps in visited]
    if given.next_states is None:
        columns["next_states"] = [[*episode[1:], None][:steps] for episode, steps in visited]
    columns["truncated"] = [np.arange(steps) == steps - 1 for steps in lengths]
    return Given._make(each and list(chain(*each)) for each in columns.values())


def _episodes(where: str, column: Any, lengths: list[int]) -> list[Any]:
    if not _is_column(column) or len(column) != len(lengths):
        raise unexpected(where, column, f"a list for each of the {len(lengths):,} episodes")
    episodes = [_column(f"{where}[{k}]", episode) for k, episode in enumerate(column)]
    for k, (episode, steps) in enumerate(zip(episodes, lengths, strict=True)):
        if len(episode) not in (steps, steps + (where == "states")):
            raise ProblemError(f"{where}[{k}]: got {len(episode):,} for {steps:,} actions.")
    return episodes


def _is_column(value: Any) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0


def _column(where: str, value: Any) -> Any:
    if not _is_column(value):
        raise unexpected(where, value, "a list")
    if np.ma.is_masked(value):
        return value.tolist()  # Masked entries become None.
    return np.asarray(value) if hasattr(value, "__array__") else list(value)


def _label(where: str, item: Any) -> int | str | None:
    """A whole number, text, or None for a gap. A tuple is named as problems name it."""
    if _is_column(item):
        return f"({', '.join(str(_label(where, part)) for part in item)})"
    item = item.item() if hasattr(item, "item") else item
    if item is None or type(item).__name__ == "NAType" or item != item:
        return None
    return item if isinstance(item, str) else whole(where, item, -(10**15))


def _flags(where: str, column: Any, steps: int) -> Flags | None:
    if column is None:
        return None
    flags = np.asarray(_column(where, column))
    if flags.shape != (steps,) or not np.isin(flags, (0, 1)).all():
        raise unexpected(where, column, f"true or false for each of the {steps:,} steps")
    return flags.astype(bool)
