"""A certificate: a problem, what its exact analysis claims, and evidence that anyone can check."""

import json
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from etdtheory.algebra.arithmetic import Undecided
from etdtheory.algebra.rationals.exact import Exact
from etdtheory.algorithms import Algorithm, Weights
from etdtheory.errors import NoAnswer
from etdtheory.problem import PathLike, plain_keys, write_whole
from etdtheory.problem.rates import read_numbers
from etdtheory.result import Result
from etdtheory.theory.arithmetics import MOST_EXACT_WORK, exact_work
from etdtheory.theory.evidence import claims_and_evidence
from etdtheory.theory.solved import SolvedModel

_COVERED = ("etd", "td", "vtrace", "tree-backup", "abtd")
"""The names whose weights the checker knows. A user's own weights go to it as tables."""


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Result):
    """An exact analysis with its proofs, for the checker that `etdtheory checker` prints.

    `Analysis.certificate` gives it. Each number is a fraction in text.

    Attributes:
        problem: The keys of a problem file.
        algorithm: Its name and options, or the tables of its weights.
        claims: The verdicts, `theta`, `c` and `radius`. One about what does not exist is None.
        evidence: The vectors that prove them.

    Example:
        >>> import etdtheory as etd
        >>> claims = etd.analyze(etd.load("two-state")).certificate().claims
        >>> claims["definiteness"], claims["c"]
        ('definite', '17/5')
    """

    view: ClassVar[str] = "certificate"
    json_keys = "format problem algorithm claims evidence"
    format: ClassVar[int] = 1

    analysis: SolvedModel
    problem: dict[str, Any]
    algorithm: dict[str, Any]
    claims: dict[str, Any]
    evidence: dict[str, Any]

    def save(self, path: PathLike) -> None:
        """Write the certificate to `path` as JSON."""
        write_whole(path, json.dumps(self.to_dict(), indent=1) + "\n")

    def __repr__(self) -> str:
        return f"<Certificate of {self.problem['name']!r} under {self.analysis.algorithm.label}>"


def require_covered(algorithm: Algorithm) -> None:
    if not (algorithm.is_own or algorithm.definition.name in _COVERED):
        raise NoAnswer(
            f"There is no certificate for {algorithm.full_label}. The checker knows "
            f"{', '.join(_COVERED)}, and weights of your own."
        )


def certify(solved: SolvedModel) -> Certificate:
    """The certificate of an exact analysis, which is made first if `auto` chose floats."""
    require_covered(solved.algorithm)
    if solved.model.arithmetic.rounds:
        if not solved.automatic:
            raise NoAnswer("A certificate needs exact arithmetic, and float was asked for.")
        if exact_work(solved.weights) > MOST_EXACT_WORK:
            raise NoAnswer("A certificate needs exact arithmetic, and this problem is too large.")
        solved = solved.of(replace(solved.model, arithmetic=Exact()))
    try:
        claims, evidence = claims_and_evidence(solved)
    except Undecided as reason:
        raise NoAnswer(f"There is no certificate, since {reason}.") from None
    keys = plain_keys(solved.problem)
    return Certificate(solved, keys, _algorithm_keys(solved.weights), claims, evidence)


def _algorithm_keys(weights: Weights) -> dict[str, Any]:
    algorithm, problem = weights.algorithm, weights.problem
    keys: dict[str, Any] = {
        "name": "own" if algorithm.is_own else algorithm.definition.name,
        "interest": "used" if algorithm.uses_interest else "ignored",
    }
    for option in algorithm.own_options:
        if (value := algorithm.value(option)) is not None:
            keys[option.name] = str(read_numbers(problem, [value], str).exact()[0])
    if weights.window is not None:
        keys["window"] = str(weights.window)
    if algorithm.beta is not None:
        beta, discounted = weights.decay.exact(), problem.gamma.support
        single = len(set(beta[discounted])) == 1 and not beta[~discounted].any()
        keys["beta"] = str(beta[discounted][0]) if single else list(map(str, beta))
    if algorithm.is_own:
        pi, mu = problem.chances
        asked = np.flatnonzero(mu.support & (problem.choice_state != problem.end))
        for letter in "ucw":
            if (weight := weights.lettered(letter)) is not None:
                columns = (map(str, x[asked].exact()) for x in (pi, mu, weight))
                keys[letter] = list(map(list, dict.fromkeys(zip(*columns, strict=True))))
    return keys
