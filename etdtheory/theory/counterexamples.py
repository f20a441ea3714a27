"""`counterexample`: the search for a small problem on which a conjecture fails."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algorithms import weights_of
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import Problem, read_flag
from etdtheory.problem.arguments import read_seed, whole
from etdtheory.problem.messages import unexpected
from etdtheory.result import Progress
from etdtheory.status import with_status_line
from etdtheory.theory.assumptions import decide
from etdtheory.theory.edge_problems import edge_keys
from etdtheory.theory.model import Model

Claim = Callable[[Problem], Any]
_MOST_STATES = 10
_MOST_SHRINKS = 150


class Counterexample(Problem):
    """A problem that prints as its own file."""

    def __str__(self) -> str:
        return self.to_toml()


@with_status_line
def counterexample(
    claim: Claim,
    states: int = 3,
    features: int = 1,
    seed: int = 0,
    *,
    tries: int = 500,
    full_rank: bool = True,
    progress: Progress | None = None,
) -> Problem | None:
    """Look for a small problem with short fractions on which a claim is false.

    It gives the smallest that it finds, ready to `print` and `save`. None proves nothing. The
    problems have two actions, and meet Assumption 2.1. This needs the extra `counterexample`.

    Args:
        claim: Takes a `Problem`, and gives True or False, an `Answer`, or an array of Booleans that
            must all be true. None, an undecided `Answer` or raising `NoAnswer` passes over the
            problem. Any other error ends the search, with the problem in a note.
        states: The most states, up to 10. Fewer are tried first.
        features: The number of features.
        seed: The same seed gives the same problem, with the same release of Hypothesis.
        tries: How many problems to draw for each number of states. One state gets a fifth as many.
        full_rank: Whether the problems also meet Assumption 2.2 under ETD(λ).
        progress: A function that is called with the problems tried and the most that may be.

    Example:
        >>> import etdtheory as etd
        >>> etd.counterexample(lambda problem: etd.analyze(problem, "td").stable)
        <Problem 'Counterexample': 2 states, 1 feature>
    """
    if not callable(claim):
        raise unexpected("claim", claim, "a function that takes a Problem and gives True or False")
    states, seed = whole("states", states, 1, _MOST_STATES), read_seed(seed)
    full_rank, tries = read_flag("full_rank", full_rank), whole("tries", tries, 1)
    features = whole("features", features, 1, _MOST_STATES)
    if full_rank and features > states:
        raise ProblemError(
            f"features: {features} features cannot have full rank on {states} states. Give more "
            "states, or full_rank=False."
        )
    sizes = range(features if full_rank else 1, states + 1)
    draws = {size: tries if size > 1 else math.ceil(tries / 5) for size in sizes}
    has_held, asked, in_all = False, count(1), sum(draws.values())

    def counted(problem: Problem) -> Any:
        if progress:
            progress(min(next(asked), in_all), in_all)
        return claim(problem)

    for size in sizes:
        search = _Search(counted, size, features, full_rank)
        if (found := search.run(seed, draws[size])) is not None:
            return found
        has_held |= YES in search.answers.values()
    if not has_held:
        raise NoAnswer(
            "The claim was neither true nor false on any problem that was tried. It has to "
            "return its verdict, and None passes over a problem."
        )
    return None


@dataclass
class _Search:
    """Among problems of one size. Each is known by the picks that `edge_keys` makes it from."""

    claim: Claim
    states: int
    features: int
    full_rank: bool
    answers: dict[str, Answer | None] = field(default_factory=dict)
    """By the text of a problem's keys. None stands for a problem that fails an assumption."""

    def run(self, seed: int, tries: int) -> Problem | None:
        try:
            picks = self._drawn(seed, tries)
            return (
                None if picks is None else Counterexample.from_keys(self._keys(self._least(picks)))
            )
        except _Broken as broken:
            error = broken.args[0]
        raise error

    def _drawn(self, seed: int, tries: int) -> list[int] | None:
        """Picks that refute the claim, found and shrunk by Hypothesis."""
        try:
            import hypothesis
            from hypothesis.strategies import booleans, composite
        except ImportError:
            raise ProblemError("counterexample needs Hypothesis: pip install hypothesis") from None

        # Only Booleans are drawn. For any other type Hypothesis mixes in constants from whichever
        # modules are loaded, and caches them in a folder, so the seed would not fix the result.
        @composite
        def sequences(draw: Any) -> list[int]:
            picks = []

            def pick(size: int) -> int:
                bits = range((size - 1).bit_length())
                picks.append(sum(draw(booleans()) << bit for bit in reversed(bits)) % size)
                return picks[-1]

            edge_keys(pick, self.states, self.features)
            return picks

        refuting: list[list[int]] = []
        shrinks = count()

        # Every setting that matters is given, so that a user's own profile changes nothing.
        @hypothesis.seed(seed)
        @hypothesis.settings(
            max_examples=tries,
            phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
            database=None,
            deadline=None,
            derandomize=False,
            backend="hypothesis",
            report_multiple_bugs=False,
            suppress_health_check=list(hypothesis.HealthCheck),
            verbosity=hypothesis.Verbosity.quiet,
        )
        @hypothesis.given(sequences())
        def attempt(picks: list[int]) -> None:
            # Hypothesis would shrink for minutes, and then stop by the clock.
            if refuting and next(shrinks) >= _MOST_SHRINKS:
                raise _Stop
            answer = self._answer(picks)
            hypothesis.assume(answer is not None)
            if answer is NO:
                refuting.append(picks)
                raise _Refuted

        with suppress(_Refuted, _Stop, hypothesis.errors.Unsatisfiable):
            attempt()
        return min(refuting, default=None)

    def _least(self, picks: list[int]) -> list[int]:
        """Lower single picks while that is possible. Clearing bits cannot turn a 4 into a 3."""
        before = None
        while picks != before:
            before = picks
            for k, top in enumerate(before):
                lower = ([*picks[:k], x, *picks[k + 1 :]] for x in range(top))
                picks = next((each for each in lower if self._answer(each) is NO), picks)
        return picks

    def _keys(self, picks: list[int]) -> dict[str, Any]:
        remaining = iter(picks)
        return edge_keys(lambda _: next(remaining), self.states, self.features)

    def _answer(self, picks: list[int]) -> Answer | None:
        """The claim is asked once about each problem that meets the assumptions."""
        if (text := repr(keys := self._keys(picks))) not in self.answers:
            problem = Counterexample.from_keys(keys)
            found = decide(Model(weights_of(problem), Exact()))[0]
            admitted = found.hold if self.full_rank else found.hold_2_1
            self.answers[text] = self._ask(problem) if admitted else None
        return self.answers[text]

    def _ask(self, problem: Problem) -> Answer:
        try:
            return _as_answer(self.claim(problem))
        except NoAnswer:
            return UNDECIDED
        except Exception as error:
            error.add_note(f"The claim was given this problem:\n{problem}")
            raise _Broken(error) from None


class _Refuted(Exception):
    """The claim is false, and Hypothesis is to shrink the picks."""


class _Stop(BaseException):
    """Ends the shrinking. Hypothesis lets only such an exception through."""


class _Broken(BaseException):
    """Carries a claim's own error past Hypothesis, which would take it for a counterexample."""


def _as_answer(verdict: object) -> Answer:
    if isinstance(verdict, Answer) or verdict is None:
        return Answer(verdict)
    # Comparisons of exact values give these, which are known by name so that SymPy need not load.
    if type(verdict).__name__ in ("BooleanTrue", "BooleanFalse"):
        return Answer(bool(verdict))
    if (array := np.asarray(verdict)).dtype != bool:
        raise unexpected("claim", verdict, "it to return True, False, an Answer or Booleans")
    return Answer(bool(array.all()))
