"""A logged trajectory, held against the problem: where its episodes end, and its ratios."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, Seams
from etdtheory.simulator.kernel.memory import Floats
from etdtheory.simulator.logs.forms import Flags, Given, Rows, rows_of
from etdtheory.simulator.logs.labels import Indices, has_own_numbers

_NEVER_LEADS = "is impossible: action {action} in state {state} never leads to state {next}."


class LoggedRun(NamedTuple):
    """The steps of one run. `states` has one entry more."""

    states: Indices
    choices: Indices
    successors: Indices
    rewards: Floats
    over: Flags
    """Whether the episode is over after each step, by termination or by a time limit."""


class _Ambiguous(ProblemError):
    """The log is possible, in more ways than one. That is no reason to read its numbers anew."""


def read_run(problem: Problem, given: Given) -> LoggedRun:
    """The steps of one run. Numbers are positions, unless the log fits only the user's own.

    The two differ where states were dropped, as terminal ones are, or where they count from 1.
    """
    checker = _Checker(problem)
    if problem.kept is None and not any(map(has_own_numbers, (problem.states, problem.actions))):
        return checker.steps(given, own_numbers=False)
    try:
        steps = other = checker.steps(given, own_numbers=False)
    except _Ambiguous:
        raise
    except ProblemError as as_positions:
        try:
            return checker.steps(given, own_numbers=True)
        except ProblemError as as_own:
            if str(as_own) == str(as_positions):
                raise as_own from None
            raise ProblemError(
                f"With numbers as positions in problem.states: {as_positions}\n"
                f"With them as your own numbers for the states: {as_own}"
            ) from None
    # One path from a start is what `sample` gives, and its numbers are positions.
    if not (given.is_one_path and checker.is_start(steps.states[0])):
        with suppress(ProblemError):
            other = checker.steps(given, own_numbers=True)
    same = np.array_equal(other.states, steps.states) and all(
        np.array_equal(chance.floats[other.choices], chance.floats[steps.choices])
        for chance in problem.chances
    )
    if checker.is_start(other.states[0]) and not same:
        raise ProblemError(
            "states: the numbers fit both as positions in problem.states and as your own numbers "
            "for the states and actions. Give their names, as text."
        )
    return steps


class _Checker:
    """What the behavior can do. Positions from `end` on stand for the end of an episode."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.end = problem.n_without_end
        starts = np.ones(self.end, bool) if problem.start is None else problem.start.support
        self._starts = np.append(starts[: self.end], False)
        # A move is a choice together with a next state, which several outcomes may share.
        moves = problem.outcome_choice.astype(np.int64) * (self.end + 1) + problem.successor
        self._moves, merged = np.unique(moves, return_inverse=True)
        chances = problem.probability.floats
        shares = chances / np.bincount(merged, chances)[merged]
        self._mean_rewards = np.bincount(merged, shares * problem.reward.floats).astype(float)

    def is_start(self, states: Indices | int) -> Flags:
        return self._starts.take(states, mode="clip")

    def steps(self, given: Given, own_numbers: bool) -> LoggedRun:
        rows = self._without_resets(rows_of(self.problem, given, own_numbers), given.is_one_path)
        choices = self._choices(rows)
        ended = self._terminations(rows, choices, given.by_episode)
        successors = np.where(ended, self.end, rows.following)
        moves, possible = self._find_moves(choices, successors)
        rows.refuse(~possible, _NEVER_LEADS)
        over = self._breaks(rows, ended)
        restarted = given.is_one_path and self.is_start(rows.last)
        last = self.end if ended[-1:].any() and not restarted else min(rows.last, self.end)
        rewards = self._mean_rewards[moves] if rows.reward is None else rows.reward
        return LoggedRun(np.append(rows.state, last), choices, successors, rewards, over)

    def _without_resets(self, rows: Rows, is_one_path: bool) -> Rows:
        """Leave out the rows that lead from an episode's last state to the next one's first."""
        over = rows.truncated | (rows.following >= self.end)
        over = over if rows.terminated is None else over | rows.terminated
        reset = rows.state >= self.end
        seams = Seams.of(rows.state, rows.following, over)
        if seams.shows_resets(self.is_start(rows.state)):
            reset |= seams.lingers
        elif is_one_path:
            cut = rows.truncated if rows.terminated is None else rows.truncated & ~rows.terminated
            why = "is truncated, and the log does not say where it led. Give next_states."
            rows.refuse(cut[:-1], why)
        lost = (rows.state > self.end) & ~seams.after_end
        rows.refuse(lost, "is impossible: no run is ever in state {state}.")
        astray = reset & ~self.is_start(rows.following)
        astray[-1:] &= not rows.stops_short
        if rows.reward is not None:
            astray |= reset & (rows.state < self.end) & (rows.reward != 0)
        rows.refuse(astray, "is impossible: the episode was over in {state}, and this is no reset.")
        return rows.without(reset) if reset.any() else rows

    def _choices(self, rows: Rows) -> Indices:
        problem, n_actions = self.problem, len(self.problem.actions)
        pairs = problem.choice_state.astype(np.int64) * n_actions + problem.choice_action
        choices, found = _find(pairs, rows.state * n_actions + rows.action)
        taken = found & (rows.action < n_actions) & problem.behavior.support[choices]
        rows.refuse(~taken, "is impossible: in state {state} the behavior never takes {action}.")
        return choices

    def _terminations(self, rows: Rows, choices: Indices, by_episode: bool) -> Flags:
        """Which steps end an episode: as the log says, or else where there can be no doubt."""
        marked = rows.following >= self.end
        if self.problem.end is None and rows.terminated is None:
            return marked
        can_end = self._find_moves(choices, self.end)[1]
        if rows.stops_short:
            can_go_on = (self._moves // (self.end + 1) == choices[-1]).sum() > can_end[-1]
            if can_go_on if rows.terminated is None else not rows.terminated[-1]:
                raise ProblemError(
                    "The log does not say where its last step led. Add that state, or mark the "
                    "step as terminated, or leave its action out."
                )
        if rows.terminated is not None:
            rows.refuse(
                rows.terminated & ~can_end,
                "is impossible: action {action} in state {state} never ends the episode. If a time "
                "limit did, mark the step as truncated, and not as terminated.",
            )
            rows.refuse(marked & ~rows.terminated, "leads to {next}, but is not terminated.")
            return rows.terminated
        rows.refuse(marked & ~can_end, _NEVER_LEADS)
        if by_episode or marked[: len(marked) - rows.stops_short].any():
            return marked  # A log that shows one episode's end shows them all.
        may_restart = can_end & self.is_start(rows.following)
        may_go_on = self._find_moves(choices, rows.following)[1]
        rows.refuse(~may_restart & ~may_go_on, _NEVER_LEADS)
        rows.refuse(
            may_restart & may_go_on,
            "is ambiguous: action {action} in state {state} can lead to {next}, but it can also "
            "end the episode, and the next one can start there. Give terminated, with true or "
            "false for each step.",
            _Ambiguous,
        )
        return marked | may_restart

    def _breaks(self, rows: Rows, ended: Flags) -> Flags:
        """Whether the episode is over after each step. Logs often leave time limits unmarked."""
        over = ended.copy()
        over[:-1] |= rows.truncated[:-1]
        seams = Seams.of(rows.state, rows.following, over)
        if 4 * seams.jumps.sum() > len(over):
            raise ProblemError("The steps do not follow one another. Put them in order of time.")
        over[:-1] |= seams.jumps[1:]
        begins = seams.after_end | seams.jumps
        rows.refuse(
            begins & ~self.is_start(rows.state), "is impossible: no episode starts in {state}."
        )
        return over

    def _find_moves(self, choices: Indices, successors: Indices | int) -> tuple[Indices, Flags]:
        return _find(self._moves, choices * (self.end + 1) + np.minimum(successors, self.end))


def _find(ordered: Indices, wanted: Indices) -> tuple[Indices, Flags]:
    """The place of each wanted number, and whether it is there at all."""
    if ordered[-1] + 2 < len(wanted):  # For a long log, a table of all the answers is quicker.
        places, found = _find(ordered, np.arange(ordered[-1] + 2))
        return places.take(wanted, mode="clip"), found.take(wanted, mode="clip")
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return places, ordered[places] == wanted
