"""Whether the gains along some cycle of a graph multiply to more than 1, decided exactly.

Floats narrow the search to the edges that could matter, and fractions settle it. Edges are sorted
by their first node, every edge lies on some cycle, and a cycle is given as its edges, in order.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq
from scipy.sparse import csgraph

from etdtheory.algebra.arithmetic import Floats, Indices, Mask, Undecided
from etdtheory.algebra.perron import on_cycles, row_matrix, row_offsets
from etdtheory.algebra.rounding import UNIT

_MOST_EXACT_STEPS = 20_000_000


@dataclass(frozen=True, eq=False)
class GainGraph:
    size: int
    rows: Indices
    columns: Indices
    log_gains: Floats
    log_error: float
    """A bound on the absolute error of each logarithm."""
    exact_gains: Callable[[Indices], Any]
    """The gains of these edges, as fractions."""

    def product(self, cycle: Indices) -> fmpq:
        return math.prod(self.exact_gains(cycle), start=fmpq(1))

    def growing_cycle(self, marked: Mask) -> Indices | None:
        """A cycle whose product is above 1, or is 1 and that visits a marked node."""
        if self.log_gains.max(initial=-np.inf) < -self.log_error:
            return None
        rising = self._cyclic(np.flatnonzero(self.log_gains > self.log_error))
        if len(rising):  # A cycle that gains at every step needs no search.
            steepest = self.columns[rising[self.log_gains[rising].argmax()]]
            return self._cycle_through(rising, np.arange(self.size) == steepest)
        if (height := self._longest_paths()) is None:
            cycle, height = self.best_cycle(enough=1e-9 + self.log_error)
            if self.log_gains[cycle].mean() > -self.log_error and self.product(cycle) > 1:
                return cycle

        # Heights cancel around a cycle. So where no edge climbs by more than `most`, a cycle with
        # a product of 1 or more has no edge that falls by more than `most` times its length.
        climb = self.log_gains + height[self.columns] - height[self.rows]
        error = self.log_error + 8 * UNIT * (np.abs(height).max() + np.abs(self.log_gains).max())
        most = max(climb.max(), 0) + error
        edges = self._cyclic(np.flatnonzero(climb >= -most * (self.size + 1)))
        level = self._cycle_through(edges, marked)
        if level is not None and self.product(level) >= 1:
            return level
        return self._search_exactly(edges, marked)

    def best_cycle(self, enough: float = math.inf) -> tuple[Indices, Floats]:
        """The cycle with the greatest mean log gain, or the first whose mean is `enough`.

        Also heights, relative to which no edge gains more than that mean. This is Howard's policy
        iteration, in floats: each node follows one edge, and switches when another is better.
        """
        nodes, firsts, counts = self._stretches
        number = np.zeros(self.size, dtype=self.columns.dtype)
        number[nodes] = np.arange(len(nodes))
        ends = self.columns if len(nodes) == self.size else number[self.columns]

        def best_edges(scores: Floats) -> Indices:
            ties = np.flatnonzero(scores == np.repeat(np.maximum.reduceat(scores, firsts), counts))
            return ties[np.searchsorted(ties, firsts)]

        policy = best_edges(self.log_gains)
        for _ in range(200):
            followed = policy
            root, mean, height = _evaluate(ends[policy], self.log_gains[policy])
            if mean.max() > enough:
                break
            slack = 16 * UNIT * (1 + np.abs(height).max())
            scores = mean[ends]
            rivals = best_edges(scores)
            if not (better := scores[rivals] > mean + slack).any():
                scores = np.where(
                    scores < np.repeat(mean - slack, counts), -np.inf, self.log_gains + height[ends]
                )
                rivals = best_edges(scores)
                if not (better := scores[rivals] > scores[policy] + slack).any():
                    break
            policy = np.where(better, rivals, policy)

        start = root[mean.argmax()]
        cycle = [followed[start]]
        while ends[cycle[-1]] != start:
            cycle.append(followed[ends[cycle[-1]]])
        return np.array(cycle), height[number]

    @cached_property
    def _stretches(self) -> tuple[Indices, Indices, Indices]:
        """The nodes that have edges, with the first edge and the number of edges of each."""
        offsets = row_offsets(self.rows, self.size)
        nodes = np.flatnonzero(np.diff(offsets))
        return nodes, offsets[nodes], np.diff(offsets)[nodes]

    def _longest_paths(self) -> Floats | None:
        """The greatest log gain of a path from each node, if no such path is long."""
        (nodes, firsts, _), height = self._stretches, np.zeros(self.size)
        for _ in range(12):
            best = np.maximum.reduceat(self.log_gains + height[self.columns], firsts)
            if (best <= height[nodes]).all():
                return height
            height[nodes] = np.maximum(best, 0)
        return None

    def _cyclic(self, edges: Indices) -> Indices:
        return edges[on_cycles(self.rows[edges], self.columns[edges], self.size)]

    def _cycle_through(self, edges: Indices, marked: Mask) -> Indices | None:
        """A short cycle of these edges through a marked node."""
        rows, columns = self.rows[edges], self.columns[edges]
        if not marked[columns].any():
            return None
        closing = int(marked[columns].argmax())
        graph = row_matrix(rows, columns, np.ones(len(edges)), self.size)
        before = csgraph.breadth_first_order(graph, columns[closing])[1]
        entering = np.zeros(self.size, dtype=np.intp)
        tree = np.flatnonzero(before[columns] == rows)
        entering[columns[tree]] = tree
        cycle = [closing]
        while rows[cycle[-1]] != columns[closing]:
            cycle.append(entering[rows[cycle[-1]]])
        return edges[cycle[::-1]]

    def _search_exactly(self, edges: Indices, marked: Mask) -> Indices | None:
        """Bellman and Ford's search, in fractions, for the greatest product into each node."""
        if not len(edges):
            return None
        rows, columns = self.rows[edges].tolist(), self.columns[edges].tolist()
        gains = list(self.exact_gains(edges))
        offsets = np.searchsorted(rows, np.arange(self.size + 1)).tolist()
        best = dict.fromkeys(rows, fmpq(1))
        entering: dict[int, int] = {}
        queue, waiting, steps, next_look = deque(best), set(best), 0, len(edges)
        while queue:
            node = queue.popleft()
            waiting.remove(node)
            for edge in range(offsets[node], offsets[node + 1]):
                end, product = columns[edge], best[node] * gains[edge]
                if product > best[end]:
                    best[end], entering[end] = product, edge
                    if end not in waiting:
                        waiting.add(end)
                        queue.append(end)
            steps += offsets[node + 1] - offsets[node]
            if steps >= next_look:
                next_look *= 2
                # A cycle among the edges that last raised each node has a product above 1.
                looped = self._cyclic(edges[sorted(entering.values())])
                if len(looped):
                    return self._cycle_through(looped, np.ones(self.size, dtype=bool))
                if steps > _MOST_EXACT_STEPS:
                    raise Undecided("too many cycles have a product within rounding of 1")
        level = [best[a] * gain == best[b] for a, b, gain in zip(rows, columns, gains, strict=True)]
        return self._cycle_through(self._cyclic(edges[level]), marked)


def _evaluate(after: Indices, gains: Floats) -> tuple[Indices, Floats, Floats]:
    """For each node: the least node of the cycle it ends in, the mean there, and its height."""
    nodes, rounds = np.arange(len(after)), len(after).bit_length()
    jump, least = after, nodes
    for _ in range(rounds):
        least, jump = np.minimum(least, least[jump]), jump[jump]
    root = least[jump]
    cyclic = np.bincount(jump, minlength=len(after)) > 0
    mean = np.bincount(root, gains * cyclic)[root] / np.bincount(root, cyclic)[root]
    height, jump = np.where(root == nodes, 0, gains - mean), np.where(root == nodes, nodes, after)
    while (jump != root).any():
        height, jump = height + height[jump], jump[jump]
    return root, mean, height
