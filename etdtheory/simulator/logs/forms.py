"""The forms in which people log trajectories, each brought to a row for every step."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, read_flags
from etdtheory.problem.arguments import finite_array
from etdtheory.problem.messages import unexpected
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.logs.labels import Indices, Labels, as_column, is_column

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
        return is_column(self.actions) and is_column(next(iter(self.actions), None))

    @property
    def is_one_path(self) -> bool:
        """Whether a step's next state is known only from the entry after it."""
        return self.next_states is None and not self.by_episode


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
    states, actions = (Labels(problem, kind, own_numbers) for kind in ("state", "action"))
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
    terminated = None if given.terminated is None else _flags("terminated", given.terminated, steps)
    truncated = _flags("truncated", given.truncated, steps)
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
    lengths = [len(as_column(f"actions[{k}]", each)) for k, each in enumerate(given.actions)]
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
    if not is_column(column) or len(column) != len(lengths):
        raise unexpected(where, column, f"a list for each of the {len(lengths):,} episodes")
    episodes = [as_column(f"{where}[{k}]", episode) for k, episode in enumerate(column)]
    for k, (episode, steps) in enumerate(zip(episodes, lengths, strict=True)):
        if len(episode) not in (steps, steps + (where == "states")):
            raise ProblemError(f"{where}[{k}]: got {len(episode):,} for {steps:,} actions.")
    return episodes


def _flags(where: str, column: object, steps: int) -> Flags:
    if column is not None and len(column := as_column(where, column)) != steps:
        raise unexpected(where, column, f"true or false for each of the {steps:,} steps")
    return read_flags(column, steps, lambda t: f"{where}[{t}]")
