"""The one sampler: trajectories of the behavior policy, a stretch at a time.

A step draws one outcome, an action and its result together, from the state's alias table. The
draw for step t of a run is output t of SplitMix64 from that run's key. So a trajectory depends on
the seed and the run's number alone, however the work is divided.

Every step is one of the environment's transitions. The move from the added state `end` to the
next episode's start is none, so it is drawn within the step that ends the episode.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numpy.typing import NDArray

from etdtheory.problem import Problem
from etdtheory.simulator.alias import alias_tables
from etdtheory.simulator.compiling import helper, intrinsic, kernel
from etdtheory.simulator.draws import REWARDS, Gaussians, split_mix

_OUTCOME = np.dtype(
    [("cut", "u8"), ("alias", "u4"), ("successor", "u4"), ("ratio", "f8"), ("reward", "f8")],
    align=True,
)
NO_END = -1
"""What the kernels get for `problem.end` where there are no episodes."""


class Stretch(NamedTuple):
    """Consecutive steps of several runs, indexed [step, run]. `states` has one row more."""

    states: NDArray[np.uint32]
    successors: NDArray[np.uint32]
    """Where each step led. That is the next row of `states`, unless the episode was over."""
    ratios: NDArray[np.float64]
    carried: NDArray[np.float64]
    """The ratio that carries the traces on to the next step. It is 0 if the episode was over."""
    rewards: NDArray[np.float64]
    outcomes: NDArray[np.uint32]


class Sampler:
    """A problem's dynamics, in the form that is quick to draw from."""

    def __init__(self, problem: Problem) -> None:
        self.rows = problem.outcome_offsets[problem.choice_offsets].astype(np.uint32)
        self.table = np.zeros(len(problem.successor), _OUTCOME)
        self.table["successor"] = problem.successor
        self.table["ratio"] = problem.ratios[problem.outcome_choice]
        self.table["reward"] = problem.reward.floats
        chances = problem.behavior.floats[problem.outcome_choice] * problem.probability.floats
        self.table["cut"], self.table["alias"] = alias_tables(self.rows, chances)
        self.reward_sd = problem.reward_sd.floats if problem.reward_sd.floats.any() else None
        start = np.ones(problem.n_states) if problem.start is None else problem.start.floats
        self.start_levels = np.cumsum(start)
        self.end = NO_END if problem.end is None else problem.end


class Walk:
    """The trajectories of some of a seed's runs, made as they are asked for."""

    def __init__(self, sampler: Sampler, seed: int, runs: range, start: int | None = None) -> None:
        self._sampler, self.runs = sampler, runs
        draws = np.random.PCG64(seed).advance(2 * runs.start).random_raw((len(runs), 2))
        self._keys, self._start_keys = draws.T.copy()
        levels = (self._start_keys >> 11) * 2.0**-53 * sampler.start_levels[-1]
        self.states = np.searchsorted(sampler.start_levels, levels, side="right").astype(np.uint32)
        if start not in (None, sampler.end):
            self.states[:] = start
        self.step = 0
        self.episodes = np.zeros(len(runs), np.int64)
        """How many each run has finished."""
        self._buffers: list[Stretch | None] = [None, None]
        self._noise = None if sampler.reward_sd is None else Gaussians(seed, REWARDS, runs, 1, 1)

    def take(self, length: int) -> Stretch:
        """The next steps. Fresh memory is slow, so the next call but one overwrites them."""
        sampler, buffer = self._sampler, self._buffers.pop(0)
        if buffer is None or len(buffer.states) <= length:
            buffer = self._room_for(length)
        self._buffers.append(buffer)
        states = buffer.states[: length + 1]
        stretch = Stretch._make([states, *(array[:length] for array in buffer[1:])])
        states[0] = self.states
        room = np.empty_like(self._keys), np.empty_like(self.states)
        _walk_kernel(sampler.end != NO_END)(
            sampler.rows, sampler.table, sampler.end, self._keys, self._start_keys,
            room, self.step, stretch, self.episodes,
        )  # fmt: skip
        self.states = states[length].copy()
        if self._noise is not None and sampler.reward_sd is not None:
            noise = self._noise.at(self.step, length)[..., 0]
            noise *= sampler.reward_sd.take(stretch.outcomes)
            stretch.rewards[:] += noise
        self.step += length
        return stretch

    def _room_for(self, length: int) -> Stretch:
        states, outcomes = (np.empty((length + 1, len(self.runs)), np.uint32) for _ in range(2))
        ratios, rewards = np.empty(states.shape), np.empty(states.shape)
        if self._sampler.end == NO_END:
            return Stretch(states, states[1:], ratios, ratios, rewards, outcomes)
        return Stretch(
            states, np.empty_like(states), ratios, np.empty_like(ratios), rewards, outcomes
        )


@intrinsic
def _wide_product(typing: Any, x: Any, y: Any) -> Any:
    """The high and the low word of x·y."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(word, wide) for word in args))
        words = (builder.lshr(product, wide(64)), product)
        halves = [builder.trunc(word, ir.IntType(64)) for word in words]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(uint64, 2)(uint64, uint64), emit


@helper
def _outcome(rows: Any, table: Any, state: int, draw: Any) -> Any:
    row = uint64(rows[state])
    column, fraction = _wide_product(draw, rows[state + 1] - row)
    slot = row + column
    # Arithmetic in place of a branch that no processor could predict.
    return slot + uint64(fraction >= table[slot].cut) * (table[slot].alias - slot)


@cache
def _walk_kernel(episodic: bool) -> Callable[..., None]:
    """The compiler drops what concerns episodes from the kernel for problems that have none."""

    def walk(
        rows: Any, table: Any, end: int, keys: Any, start_keys: Any, room: Any, first: int,
        stretch: Stretch, episodes: Any,
    ) -> None:  # fmt: skip
        states, successors, ratios, carried, rewards, outcomes = stretch
        draws, starts = room
        # Runs are innermost, so that one run's look-ups overlap with the next one's.
        for t in range(len(outcomes)):
            for run in range(len(keys)):  # On its own, this loop is vectorised.
                draws[run] = split_mix(keys[run], first + t)
            for run in range(len(keys)):
                outcome = _outcome(rows, table, states[t, run], draws[run])
                drawn = table[outcome]
                states[t + 1, run] = drawn.successor
                outcomes[t, run] = outcome
                ratios[t, run] = drawn.ratio
                rewards[t, run] = drawn.reward
            if not episodic:
                continue
            # To draw a start for every run costs less than to branch on those that need one.
            if t == 0 or rows[end + 1] - rows[end] > 1:
                for run in range(len(keys)):
                    draws[run] = split_mix(start_keys[run], first + t)
                for run in range(len(keys)):
                    starts[run] = table[_outcome(rows, table, end, draws[run])].successor
            for run in range(len(keys)):
                there, ratio, start = states[t + 1, run], ratios[t, run], starts[run]
                over = there == end
                successors[t, run] = there
                carried[t, run] = 0.0 if over else ratio
                states[t + 1, run] = start if over else there
                episodes[run] += over

    return kernel(walk, str(episodic))
