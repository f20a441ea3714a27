"""The settings that a comparison tries: those that the user lists, and the defaults."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from math import ceil, floor, log2, prod
from typing import Any

import numpy as np

from etdtheory.algorithms import DEFINITIONS, Algorithm, read_algorithm, weights_of
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem
from etdtheory.problem.messages import shown, unexpected
from etdtheory.problem.rates import plain_lambda
from etdtheory.simulator import Stepsize, read_stepsize
from etdtheory.simulator.own_learner import OwnLearner, learner_name
from etdtheory.simulator.simulation import values_of
from etdtheory.simulator.stepsize import Constant
from etdtheory.theory.truth import Truth

ALGORITHMS = ("td", "etd", "vtrace", "tdrc")
"""The default: one of each family."""
LAMBDAS = (0.0, 0.5, 0.9)
MOST_SETTINGS = 100_000

_ALTERNATIVES = re.compile(r"(?<==)([^=,()|]*\|[^=,()]*)")
_Entry = tuple[str, list[tuple[str, Algorithm | OwnLearner]]]
"""A listed algorithm's name, and the text and method of each choice among its alternatives."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """One setting of one of the algorithms in the user's list."""

    entry: int
    """The algorithm's position in that list."""
    name: str
    """The algorithm's text, with one value for each option."""
    method: Algorithm | OwnLearner
    problem: Problem
    """With this setting's λ."""
    lambda_: Any
    """As it was given. None leaves the problem's own."""
    stepsize: Stepsize

    @property
    def plain_lambda(self) -> float | list[float] | None:
        """λ as a number, or one for each state. None if the algorithm has no λ."""
        if isinstance(self.method, Algorithm) and self.method.definition.full_traces:
            return None
        values = _lambdas_of(self.problem)
        return values.tolist() if np.ptp(values) else float(values[0])


def listed_algorithms(algorithm: object, has_ball: bool) -> list[object]:
    """The list, with None and "all" written out. With a ball they lack the gradient methods."""

    def usable(names: Iterable[str]) -> list[object]:
        return [name for name in names if not (has_ball and read_algorithm(name).gradient)]

    if algorithm is None:
        return usable(ALGORITHMS)
    entries: list[object] = []
    for each in values_of("algorithm", algorithm):
        is_all = isinstance(each, str) and each.strip().lower() == "all"
        entries += usable(DEFINITIONS) if is_all else [each]
    return entries


def candidates(
    problem: Problem,
    listed: list[object],
    beta: object,
    lambda_: object,
    stepsizes: Sequence[object],
) -> tuple[list[str], list[Candidate]]:
    """Return a name for each listed algorithm, and all the settings. Stepsizes vary fastest."""
    entries = _entries(problem, listed, beta)
    lambdas = _default_lambdas(problem) if lambda_ is None else values_of("lambda_", lambda_)
    lambdas = [plain_lambda(problem, each) for each in lambdas]
    _check_size(sum(len(methods) for _, methods in entries) * len(lambdas) * len(stepsizes))
    alphas = list(dict.fromkeys(map(read_stepsize, stepsizes)))
    changes = ((x, problem if x is None else problem.replace(lambda_=x)) for x in lambdas)
    problems = [*{_lambdas_of(each).tobytes(): (x, each) for x, each in changes}.values()]
    names, found, taken = [], [], set[str]()
    for entry, (name, methods) in enumerate(entries):
        suffix = _free_suffix({name, *(text for text, _ in methods)}, taken)
        names.append(name + suffix)
        for text, method in methods:
            choices = problems
            if isinstance(method, Algorithm):
                choices = [(None, problem)] if method.definition.full_traces else problems
            elif schedules := [each for each in alphas if not isinstance(each, Constant)]:
                wanted = f"a constant, since the learner {shown(name)} is given one number"
                raise unexpected("stepsize", str(schedules[0]), wanted)
            found += [
                Candidate(entry, text + suffix, method, changed, rate, alpha)
                for (rate, changed), alpha in product(choices, alphas)
            ]
    return names, found


def default_stepsizes(problems: Sequence[Problem], truth: Truth, steps: int) -> list[float]:
    """Powers of two, from where one step overshoots down to where all the steps hardly move θ."""
    matrices = [each.features.floats for each in problems]
    with np.errstate(over="ignore"):
        size = float(np.mean([truth.visits @ Phi.multiply(Phi).sum(axis=1) for Phi in matrices]))
    interest = float(truth.visits @ problems[0].interest.floats)
    if not all(1e-120 < x < 1e120 for x in (size, size * interest)):
        raise ProblemError("stepsize: no default suits features of this size. Give a list.")
    # The interest scales the steps of the emphatic algorithms, and not those of the others.
    top = floor(log2(2 / (size * min(interest, 1))))
    bottom = top - max(16, ceil(log2(steps)) + 1) - floor(abs(log2(interest)))
    return [2.0**power for power in range(top, bottom, -1)]


def _lambdas_of(problem: Problem) -> np.ndarray:
    return problem.lambda_.floats[: problem.end]


def _default_lambdas(problem: Problem) -> list[float | None]:
    own = _lambdas_of(problem)
    return [None, *LAMBDAS] if np.ptp(own) else [*sorted({*LAMBDAS, float(own[0])})]


def _free_suffix(texts: set[str], taken: set[str]) -> str:
    """Nothing, " (2)" or so on: whichever sets these texts apart from those taken. Takes them."""
    suffixes = (f" ({k})" * (k > 1) for k in count(1))
    suffix = next(x for x in suffixes if taken.isdisjoint(text + x for text in texts))
    taken.update(text + suffix for text in texts)
    return suffix


def _entries(problem: Problem, listed: list[object], beta: object) -> list[_Entry]:
    entries: list[_Entry] = []
    takes_beta = False
    for each in listed:
        if callable(each):
            entries.append((learner_name(each), [(learner_name(each), each)]))
            continue
        if not isinstance(each, str | Algorithm | Mapping):
            raise unexpected("algorithm", each, "text such as 'etd', an Algorithm, or a learner")
        choices = list(_expanded(each)) if isinstance(each, str) else [each]
        texts: dict[Algorithm, str] = {}
        for choice in choices:
            read = read_algorithm(choice)
            takes_beta |= read.takes("beta")
            own_beta = beta if read.takes("beta") else None
            method = weights_of(problem, read, own_beta).portable
            # An algorithm's own text leaves out a default value, even one that was tuned.
            as_typed = len(choices) > 1 and own_beta is None
            texts.setdefault(method, str(choice if as_typed else method).strip())
        name = str(each).strip() if len(texts) > 1 else texts[method]
        entries.append((name, [(text, method) for method, text in texts.items()]))
    if beta is not None and not takes_beta:
        raise ProblemError("beta belongs to ETD(λ,β). Leave it out, or list the algorithm etd.")
    return entries


def _expanded(text: str) -> Iterator[str]:
    """`tdc(eta=1|4)` stands for `tdc(eta=1)` and `tdc(eta=4)`."""
    parts = _ALTERNATIVES.split(text)
    choices = [part.split("|") if k % 2 else [part] for k, part in enumerate(parts)]
    _check_size(prod(map(len, choices)))
    return ("".join(map(str.strip, chosen)) for chosen in product(*choices))


def _check_size(size: int) -> None:
    if size > MOST_SETTINGS:
        raise ProblemError(f"The grid has {size:,} settings, and may have {MOST_SETTINGS:,}.")
