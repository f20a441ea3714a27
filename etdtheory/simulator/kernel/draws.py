"""Random numbers that depend on a run's key and their own position, and on nothing drawn before."""

from functools import cache
from math import copysign, erfc, exp, log, pi, sqrt

import numpy as np
from numba import int64, uint64

from etdtheory.simulator.kernel.compiling import helper, kernel
from etdtheory.simulator.kernel.memory import Floats, Integers

REWARDS, PERTURBATIONS, BRANCHES = 1, 2, 3
"""The streams of a run, apart from its trajectory."""

LAYERS, TAIL = 1024, 4.038849846109505
"""Of the ziggurat. With the tail cut off there, the last layer ends at the density's peak."""


@helper
def split_mix(key: np.uint64, step: int) -> np.uint64:
    """Output `step`, from 0, of SplitMix64 (Steele, Lea and Flood, 2014) seeded with `key`."""
    z = key + uint64(step + 1) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


def run_keys(seed: int, purpose: int, runs: range) -> Integers:
    """Each run's key for one of its streams."""
    source = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(purpose,)))
    return source.advance(runs.start).random_raw(len(runs))


class Gaussians:
    """Standard normal numbers, `count` for each step of each run.

    NumPy's would need a generator and a call for each run, and take most of a perturbed step.
    """

    def __init__(self, seed: int, purpose: int, runs: range, count: int, width: int) -> None:
        """Each step's numbers are padded with zeros to `width`."""
        self._keys, self._count = run_keys(seed, purpose, runs), count
        self._buffer, self._words = np.zeros((0, len(runs), width)), np.empty(0, np.uint64)

    def at(self, first: int, length: int) -> Floats:
        """[step, run, number], from step `first` on. The next call overwrites them."""
        if len(self._buffer) < length:
            self._buffer = np.zeros((length, *self._buffer.shape[1:]))
            self._words = np.empty(length * self._count, np.uint64)
        numbers = self._buffer[:length]
        _fill(ziggurat(), self._keys, first, self._count, self._words, numbers)
        return numbers


@cache
def ziggurat() -> Floats:
    """The width of each layer and the height of its floor, under exp(−x²/2). Areas are equal.

    The lowest is widened to make up for the tail. A last row stands for the peak.
    """
    height = exp(-TAIL * TAIL / 2)
    area = TAIL * height + sqrt(pi / 2) * erfc(TAIL / sqrt(2))
    layers = [(area / height, 0.0), (TAIL, height)]
    while len(layers) < LAYERS:
        height += area / layers[-1][0]
        layers.append((sqrt(-2 * log(height)), height))
    return np.array([*layers, (0.0, 1.0)]).T.copy()


@helper
def _point(layers: Floats, word: np.uint64) -> tuple[np.uint64, float]:
    """A layer from the low bits, and a place along it, of either sign, from the others."""
    layer = word & uint64(LAYERS - 1)
    return layer, (int64(word) >> 10 | 1) * 2.0**-53 * layers[0, layer]


@helper
def uniform(key: np.uint64, position: int) -> float:
    """In (0, 1]."""
    return (int64(split_mix(key, position) >> uint64(11)) + 1) * 2.0**-53


@kernel  # A helper would be copied into its callers' loops, and crowd their registers.
def _at_the_edge(layers: Floats, key: np.uint64) -> float:
    """For a point that may be above the density. Its own bits seed the further draws."""
    (layer, x), used = _point(layers, key), 0
    while abs(x) >= layers[0, layer + uint64(1)]:
        u, v, word = uniform(key, used), uniform(key, used + 1), split_mix(key, used + 2)
        used += 3
        if layer == 0:
            beyond = -log(u) / TAIL
            if -2 * log(v) > beyond * beyond:
                return copysign(TAIL + beyond, x)
        elif (1 - u) * layers[1, layer] + u * layers[1, layer + uint64(1)] < exp(-x * x / 2):
            break
        else:
            layer, x = _point(layers, word)
    return x


@helper
def gaussian(layers: Floats, word: np.uint64) -> float:
    """Marsaglia and Tsang's ziggurat method (2000). All but 0.4% of the words need no other."""
    layer, x = _point(layers, word)
    if abs(x) >= layers[0, layer + uint64(1)]:
        x = _at_the_edge(layers, word)
    return x


@kernel
def _fill(
    layers: Floats, keys: Integers, first: int, count: int, words: Integers, numbers: Floats
) -> None:
    for run in range(len(keys)):
        key = keys[run]
        for i in range(len(numbers) * count):  # On its own, this loop is vectorised.
            words[i] = split_mix(key, first * count + i)
        for t in range(len(numbers)):
            for j in range(count):
                numbers[t, run, j] = gaussian(layers, words[uint64(t * count + j)])
