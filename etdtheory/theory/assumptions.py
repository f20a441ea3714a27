"""Assumptions 2.1 and 2.2, each with a witness and a repair when it fails."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from etdtheory.algebra.arithmetic import Array, Indices, Mask, Undecided
from etdtheory.algebra.floats.dependence import rounded_dependence
from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.algorithms import Algorithm
from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.formatting import listed
from etdtheory.problem import Problem, episode_advice
from etdtheory.result import Record
from etdtheory.theory import graphs
from etdtheory.theory.model import Model
from etdtheory.theory.traces.carry import Carry


@dataclass(frozen=True)
class Finding(Record):
    """The verdict on one assumption. If it does not hold, the rest says why and what to do."""

    json_keys = "verdict witness reason repair"

    answer: Answer
    """Whether the assumption holds. Floats can leave a rank or a spectral radius undecided."""
    witness: dict[str, Any] | None = None
    """In the user's own names for states and actions."""
    reason: str | None = None
    repair: str | None = None

    @property
    def verdict(self) -> Literal["holds", "fails", "undecided"]:
        return "holds" if self.answer is YES else "fails" if self.answer is NO else "undecided"


@dataclass(frozen=True)
class Assumptions(Record):
    """A `Finding` for each part of the paper's Assumptions 2.1 and 2.2."""

    termination: Finding
    """2.1(i): I − PΓ is invertible, and with another β or other weights the traces still fade."""
    irreducibility: Finding
    """2.1(ii): the behavior chain is irreducible."""
    coverage: Finding
    """2.1(ii): the behavior policy can take every action that the target takes."""
    features: Finding
    """2.2: the emphasized states' features have full rank."""

    def __iter__(self) -> Iterator[Finding]:
        return iter((*self.parts_of_2_1, self.features))

    @property
    def C_exists(self) -> bool:
        """Whether the parts of Assumption 2.1 hold that m, C and b need."""
        return (self.termination.answer & self.irreducibility.answer) is YES

    @property
    def covered(self) -> bool:
        return self.coverage.answer is YES

    @property
    def parts_of_2_1(self) -> tuple[Finding, ...]:
        return self.termination, self.irreducibility, self.coverage

    @property
    def answer_2_1(self) -> Answer:
        return self.termination.answer & self.irreducibility.answer & self.coverage.answer

    @property
    def hold_2_1(self) -> bool:
        return self.answer_2_1 is YES

    @property
    def hold(self) -> bool:
        """Whether all four are proven to hold."""
        return self.hold_2_1 and self.features.answer is YES


def state_names(problem: Problem, states: Indices) -> list[str]:
    return [problem.states[state] for state in states.tolist()]


def termination(model: Model) -> Finding:
    """Assumption 2.1(i), and what stands for it where a trace does not decay as returns do."""
    problem, weights = model.problem, model.weights
    findings = [partial(_returns_end, problem, "gamma", problem.gamma)]
    if weights.window is None and weights.follow_on is None:
        findings.append(partial(_returns_end, problem, "beta", weights.decay))
    findings += [partial(_trace_fades, carry) for carry in weighted_carries(model)]
    return next((found for each in findings if (found := each()).answer is not YES), Finding(YES))


def weighted_carries(model: Model) -> list[Carry]:
    """Those of the traces whose weights, and not the graph alone, decide whether they fade."""
    weights, small = model.weights, model.algorithm.definition.within_ratios
    carries = [] if weights.eligibility is None or small else [Carry.of(model, "c")]
    if weights.window is not None or weights.follow_on is None:
        return carries
    if small and graphs.undamped_class(model.problem, weights.decay.complement().support) is None:
        return carries
    return [*carries, Carry.of(model, "u")]


def _returns_end(problem: Problem, name: Literal["gamma", "beta"], decay: Numbers) -> Finding:
    trap = graphs.undamped_class(problem, decay.complement().support)
    if trap is None:
        return Finding(YES)
    names, symbol = state_names(problem, trap), "γ" if name == "gamma" else "β"
    return Finding(
        NO,
        {"closed_class": names, "undamped": name},
        f"The target policy never leaves {{{listed(names)}}}, and {symbol} = 1 there.",
        episode_advice(problem, trap)
        or f"Make {symbol} less than 1 at one of these states, or give the target a way out.",
    )


def _trace_fades(carry: Carry) -> Finding:
    """Whether the mean of a trace whose weight is not ρ stays finite."""
    if (answer := carry.contracts_at(1)) is YES:
        return Finding(YES)
    role, trace, matrix, rate = {
        "u": ("follow_on", "F", "P_u·diag(β)", "β"),
        "c": ("eligibility", "e", "P_c·ΓΛ", "λ"),
    }[carry.letter]
    if answer is UNDECIDED:
        reason = f"Whether {trace} has a mean is undecided: {matrix} may have spectral radius 1."
        return Finding(UNDECIDED, None, reason, carry.model.arithmetic.remedy)
    names = state_names(carry.model.problem, np.flatnonzero(carry.growing_class()))
    return Finding(
        NO,
        {"growing_class": names, "undamped": role},
        f"The weight {carry.letter} keeps {trace} from fading in {{{listed(names)}}}: {matrix} has "
        "a spectral radius of 1 or more there.",
        f"Make the weight `{role}` smaller, or lower {rate}.",
    )


def irreducibility(problem: Problem) -> Finding:
    classes = graphs.closed_under(problem, problem.behavior)
    if len(classes[0]) == problem.n_states:
        return Finding(YES)
    closed = [state_names(problem, states) for states in classes]
    transient = state_names(problem, np.setdiff1d(range(problem.n_states), np.concatenate(classes)))
    reason = "The behavior policy gets stuck in " + listed([f"{{{listed(c)}}}" for c in closed], 3)
    return Finding(
        NO,
        {"closed_classes": closed, "transient": transient},
        reason + (f", and never returns to {listed(transient)}." if transient else "."),
        episode_advice(problem, np.concatenate(classes))
        or "Give it a way from every state to every other, or end episodes with `terminal`.",
    )


def coverage(problem: Problem) -> Finding:
    if not problem.uncovered:
        return Finding(YES)
    pairs = [f"{action} in state {state}" for state, action in problem.uncovered]
    return Finding(
        NO,
        {"pairs": [list(pair) for pair in problem.uncovered]},
        f"The target policy takes actions that the behavior never does: {listed(pairs, 3)}.",
        "Give these actions some probability under the behavior policy.",
    )


def features(model: Model, emphasized: Mask) -> tuple[Finding, Array | None]:
    """The verdict on Assumption 2.2, and a basis of W^⊥ as columns if it could be found."""
    table, weighted = model.problem.features, model.algorithm.weighted_word
    if not emphasized.all():
        table = table.rows(np.flatnonzero(emphasized))
    try:
        Z = model.arithmetic.null_space(table)
    except Undecided as why:
        repair = "Use exact arithmetic, or drop a feature that the others almost determine."
        unknown = Finding(UNDECIDED, None, f"The rank is undecided: {why}.", repair)
        return _dependent_up_to_rounding(table, None, weighted) or unknown, None
    if not table.values.symbolic and (accident := _dependent_up_to_rounding(table, Z, weighted)):
        return accident, None
    n, missing = Z.shape
    if missing == 0:
        return Finding(YES), Z
    witness = {"theta": Z[:, 0].floats(), "rank": n - missing}
    reason = f"The features of the {weighted} states have rank {n - missing}, not {n}."
    return Finding(NO, witness, reason, _rank_repair(model, emphasized, Z)), Z


def _rank_repair(model: Model, emphasized: Mask, Z: Array) -> str:
    """Only what would bring the rank up to the number of features."""
    n, missing = Z.shape
    if missing == n:
        repair = f"Give the {model.algorithm.weighted_word} states features other than 0"
    else:
        some = "a feature" if missing == 1 else f"{missing:,} features"
        repair = f"Drop {some} that the others determine"
    with suppress(Undecided):
        if not (emphasized[: model.problem.end].all() or _all_states_miss(model)):
            repair += ", or take an interest in more states"
    return repair + "."


def _all_states_miss(model: Model) -> bool:
    """Whether the features are dependent even on all the states together."""
    return model.arithmetic.null_space(model.problem.features).shape[1] > 0


def for_unstable(found: Assumptions, algorithm: Algorithm) -> Assumptions:
    """With another repair for Assumption 2.2, where its failure is not what is wrong."""
    if found.features.answer is not NO:
        return found
    repair = (
        f"Use ETD(λ), to which §5.1 applies with these features. {algorithm.label} is not stable "
        "on their span either, so the rank is not the cause."
    )
    return replace(found, features=replace(found.features, repair=repair))


def decide(model: Model, ends: Finding | None = None) -> tuple[Assumptions, Mask, Array | None]:
    """The verdicts, the emphasized states, and a basis of W^⊥ if there is one.

    `ends` is the finding on termination, if the caller has it.
    """
    problem = model.problem
    ends, mixes = ends or termination(model), irreducibility(problem)
    emphasized = graphs.emphasized(model.weights)
    needs = f"{model.algorithm.weight_word.capitalize()} needs Assumption 2.1."
    spans, Z = Finding(UNDECIDED, reason=needs), None
    if (ends.answer & mixes.answer) is YES:
        spans, Z = features(model, emphasized)
    return Assumptions(ends, mixes, coverage(problem), spans), emphasized, Z


def _dependent_up_to_rounding(
    table: NumberMatrix, Z: Array | None, weighted: str
) -> Finding | None:
    x = rounded_dependence(table, Z)
    if x is None:
        return None
    terms = [f"{x[k]:+.6g}·φ{k}".replace("-", "−") for k in np.flatnonzero(x)]
    combination = " ".join(terms[:8]) + (" …" if len(terms) > 8 else "")
    return Finding(
        UNDECIDED,
        {"theta": x},
        f"On the {weighted} states {combination} is 0 up to rounding (features counted from 0), "
        "so the rank is an accident of rounding.",
        "Drop one of these features, or give their values as exact fractions.",
    )
