"""The problem as it was read: in full if it is small, and otherwise summarised."""

from collections.abc import Sequence

import numpy as np

from etdtheory.algebra.numbers import Numbers
from etdtheory.algorithms import Algorithm
from etdtheory.display.document import Document, Heading, Paragraph, Table
from etdtheory.display.views.context import parameter_values
from etdtheory.display.views.rest_point import name as truncation_name
from etdtheory.formatting import count, decimal, listed, numbers
from etdtheory.problem import Problem
from etdtheory.simulator import Variant

_MOST_STATES, _FIRST_STATES = 24, 5
"""With more states than the first of these, only as many as the second have a row."""
_MOST_ENTRIES = 12


def as_read(
    problem: Problem, algorithm: Algorithm, variant: Variant, changes: Sequence[str]
) -> Document:
    N = problem.n_without_end
    rates = {"γ": problem.gamma[:N], "λ": problem.lambda_[:N], "i": problem.interest[:N]}
    unused = "" if algorithm.uses_interest else ", which this algorithm does not use"
    rows = {
        "algorithm": _method(problem, algorithm, variant),
        "β, by state": _betas(algorithm),
        "states": _states(problem),
        "parameters": ", ".join(parameter_values(problem)),
        "changed by --set": "; ".join(changes),
        "discount γ": _range(rates["γ"]),
        "trace decay λ": _range(rates["λ"]),
        "interest i": _range(rates["i"]) + unused,
        "rewards": _range(problem.reward[problem.outcome_state < N]),
        "policies": _policies(problem, N),
        "features Φ": _features(problem, N),
        "initial θ₀": _vector(problem.theta0),
    }
    shown = N if N <= _MOST_STATES else _FIRST_STATES
    varying = {letter: each for letter, each in rates.items() if np.ptp(each.floats)}
    return [
        Table([[label, text] for label, text in rows.items() if text]),
        Heading("State by state" if shown == N else f"The first {shown} of {N:,} states"),
        _by_state(problem, varying, shown),
        Paragraph(f"{_policy_key(problem)} Decimals are rounded to 6 digits.", "quiet"),
    ]


def _method(problem: Problem, algorithm: Algorithm, variant: Variant) -> str:
    parts = [algorithm.full_label]
    if variant.truncate:
        parts += [f"{truncation_name(variant, problem)}, K = {decimal(variant.K)}"]
    if variant.perturbation:
        parts += [f"perturbed by {decimal(variant.perturbation)} (3.7)"]
    return "; ".join(parts)


def _betas(algorithm: Algorithm) -> str:
    """β, where there is no single one for the algorithm's label to give."""
    if isinstance(beta := algorithm.beta, dict):
        return listed([f"{state}: {value}" for state, value in beta.items()], _MOST_STATES)
    return listed(list(map(str, beta)), _MOST_STATES) if isinstance(beta, list) else ""


def _states(problem: Problem) -> str:
    text = f"{problem.n_without_end:,}"
    text += ", each a state with an action" * (problem.pair_target is not None)
    if problem.end is None or problem.start is None:
        return text
    first = listed([problem.states[k] for k in np.flatnonzero(problem.start.support).tolist()])
    return f"{text}, and the added state `end`, from which episodes restart in state {first}"


def _range(values: Numbers) -> str:
    low, high = _written(values[[values.floats.argmin(), values.floats.argmax()]])
    return f"from {low} to {high}" if np.ptp(values.floats) else low


def _policies(problem: Problem, N: int) -> str:
    own = problem.choice_state < N
    pi, mu = (each.floats[own] for each in problem.chances)
    if np.array_equal(pi, mu):
        return "the target π and the behavior μ are the same"
    if problem.uncovered:
        return "the target π takes an action that the behavior μ never does"
    ratios = pi[mu > 0] / mu[mu > 0]
    span = f"{decimal(ratios.min())} to {decimal(ratios.max())}"
    return f"the ratio ρ of the target π to the behavior μ is from {span}"


def _features(problem: Problem, N: int) -> str:
    Phi, n = problem.features.floats[:N], problem.n_features
    entries = Phi.data[Phi.data != 0]
    text = f"{count(n, 'feature')} φ for each state"
    if not len(entries):
        return f"{text}, all 0"
    if len(entries) == N == n and (Phi.diagonal() == 1).all():
        return "tabular: each state has a feature of its own"
    kinds = _range(Numbers.from_floats(entries))
    if len(entries) == N * n:
        return f"{text}, whose entries are {kinds}"
    return f"{text}; {len(entries):,} of {N * n:,} entries are not 0, and are {kinds}"


def _by_state(problem: Problem, rates: dict[str, Numbers], shown: int) -> Table:
    n = problem.n_features
    columns = {"state": list(problem.states[:shown])}
    columns |= {letter: _written(each[:shown]) for letter, each in rates.items()}
    for title, policy, of_pairs in (
        ("target π", problem.target, problem.pair_target),
        ("behavior μ", problem.behavior, problem.pair_behavior),
    ):
        if of_pairs is None:
            columns[title] = [_actions(problem, policy, state) for state in range(shown)]
        else:
            own = np.arange(shown) if problem.kept is None else problem.kept[:shown]
            columns[title] = _written(of_pairs[own])
    rows = (problem.features.at(np.full(n, state), np.arange(n)) for state in range(shown))
    columns["features φ"] = list(map(_vector, rows))
    return Table(list(zip(*columns.values(), strict=True)), list(columns))


def _actions(problem: Problem, policy: Numbers, state: int) -> str:
    choices = np.arange(*problem.choice_offsets[state : state + 2])
    choices = choices[policy.floats[choices] > 0]
    chances = _written(policy[choices[:_MOST_ENTRIES]])
    if len(choices) == len(problem.actions) > 2 and not np.ptp(policy.floats[choices]):
        return f"{chances[0]} each"
    if problem.dynamics.actions.kind == "next state":
        names = [f"to {problem.dynamics.states.names[k]}" for k in problem.choice_action[choices]]
    else:
        names = [problem.actions[k] for k in problem.choice_action[choices]]
    return _cut([f"{x} ({p})" for x, p in zip(names, chances, strict=False)], len(choices))


def _policy_key(problem: Problem) -> str:
    if problem.pair_target is not None:
        return "π and μ are the chances of each pair's action in its state."
    chain = problem.dynamics.actions.kind == "next state"
    return f"Each {'move' if chain else 'action'} of a policy has its chance in brackets."


def _vector(values: Numbers) -> str:
    """Its first entries, or for a long vector that is mostly 0, the first of the others."""
    places = np.flatnonzero(values.floats)
    if len(values) <= 8 or 3 * len(places) > len(values):
        text = _cut(_written(values[:_MOST_ENTRIES]), len(values))
        return text if len(values) == 1 else f"({text})"
    if not len(places):
        return "all 0"
    first = places[: _MOST_ENTRIES // 2]
    parts = [f"no. {k + 1} is {x}" for k, x in zip(first, _written(values[first]), strict=True)]
    return _cut(parts, len(places)) + ", the rest 0"


def _cut(parts: list[str], total: int) -> str:
    return ", ".join(parts) + f" and {total - len(parts):,} more" * (total > len(parts))


def _written(values: Numbers) -> list[str]:
    """Decimals where they are exact, as people type them, and otherwise fractions if short."""
    exact = values.exact()
    return list(map(decimal, exact)) if all(10**6 % x.q == 0 for x in exact) else numbers(exact)
