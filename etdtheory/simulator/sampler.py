"""The one sampler: trajectories of the behavior policy, a stretch at a time.

A step draws one outcome, an action and its result together, from the state's alias table. The
draw for step t of a run is output t of SplitMix64 from that run's key. So a trajectory depends on
the seed and the run's number alone, however the work is divided.

Every step is one of the environment's transitions. The move from the added state `end` to the
next episode's start is none, so it is drawn within the step that ends the episode.
"""

import numpy as np

from etdtheory.problem import Problem
from etdtheory.simulator.kernel.draws import REWARDS, Gaussians
from etdtheory.simulator.kernel.walk import NO_END, OUTCOME, Stretch, alias_tables, walk_kernel


class Sampler:
    """A problem's dynamics, in the form that is quick to draw from."""

    def __init__(self, problem: Problem, follows_target: bool = False) -> None:
        """Only the branches of reweighted runs follow the target."""
        policy = problem.target if follows_target else problem.behavior
        self.rows = problem.outcome_offsets[problem.choice_offsets].astype(np.uint32)
        self.table = np.zeros(len(problem.successor), OUTCOME)
        self.table["successor"] = problem.successor
        self.table["ratio"] = problem.ratios[problem.outcome_choice]
        self.table["reward"] = problem.reward.floats
        chances = policy.floats[problem.outcome_choice] * problem.probability.floats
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
        self._buffers: dict[int, Stretch] = {}
        self._noise = None if sampler.reward_sd is None else Gaussians(seed, REWARDS, runs, 1, 1)

    def take(self, length: int, place: int = 0) -> Stretch:
        """The next steps. Fresh memory is slow, so they overwrite the last ones in this `place`."""
        sampler, buffer = self._sampler, self._buffers.get(place)
        if buffer is None or len(buffer.states) <= length:
            buffer = self._buffers[place] = self._room_for(length)
        states = buffer.states[: length + 1]
        stretch = Stretch._make([states, *(array[:length] for array in buffer[1:])])
        states[0] = self.states
        room = np.empty_like(self._keys), np.empty_like(self.states)
        walk_kernel(sampler.end != NO_END)(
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
        """One allocation, which the allocator keeps for the next batch, as it would not several."""
        episodic, shape = self._sampler.end != NO_END, (length + 1, len(self.runs))
        memory = np.empty((5 if episodic else 3, *shape))
        ratios, rewards = memory[:2]
        states, outcomes, *spare = memory[2:4].view(np.uint32).reshape(-1, *shape)
        successors, carried = (spare[0], memory[4]) if episodic else (states[1:], ratios)
        return Stretch(states, successors, ratios, carried, rewards, outcomes)
