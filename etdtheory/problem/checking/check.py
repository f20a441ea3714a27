"""The one step from a draft to the fields of a `Problem`."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from etdtheory.algebra.numbers import NumberMatrix, Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.checking.action_values import features_by_pair, over_pairs
from etdtheory.problem.checking.episodes import (
    ended_at,
    joined,
    joined_rows,
    read_first_state,
    terminal_advice,
    visited_states,
)
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import CHAINS, DYNAMICS_KEYS, POLICIES, Draft, stated_notes
from etdtheory.problem.values.forms.arrays import from_arrays, from_chains, plain_chains
from etdtheory.problem.values.forms.layouts import plain_arrays
from etdtheory.problem.values.forms.records import from_records
from etdtheory.problem.values.mdp import Dynamics, Mask, Mdp, fields_of, mdp_of
from etdtheory.problem.values.names import numbered, text_of
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.parameters import read_parameters, scope_of, undeclared
from etdtheory.problem.values.per_state import (
    read_features,
    read_interest,
    read_rate,
    resolved,
    tabular,
)
from etdtheory.problem.values.policies import plain_policy, read_policy
from etdtheory.problem.values.tables import read_vector, shape_of

# For each form of the dynamics: the keys that it needs, and those that it may have.
_FORMS = {
    "transitions": (("target", "behavior"), ("actions",)),
    "P": (("target", "behavior"), ("actions", "R", "layout", "s_indices", "a_indices")),
    "target_chain": (("behavior_chain",), ("R",)),
}
_INSTEAD = {
    ("target", "target_chain"): "The policy is the chain, so give `target_chain`",
    ("behavior", "target_chain"): "The policy is the chain, so give `behavior_chain`",
    ("R", "transitions"): "Give each record its `reward`",
}
_GIVE_GAMMA = " Give a discount: --set gamma=0.99 on the command line, or gamma=0.99 in Python."
_EASILY_STRAYED = (*POLICIES, "gamma", "lambda", "interest", "start", "features", "theta0", "R")


def checked_fields(
    given: Draft,
    free: tuple[str, ...] = (),
    known: Dynamics | None = None,
    changed: Collection[str] = (),
) -> dict[str, Any]:
    """The fields of the problem, among them the draft in the plain form that a file can hold.

    The parameters in `free` stay symbols. `known` are the dynamics, if they were read before.
    `changed` are the keys that replace those of an earlier draft.
    """
    draft = {key: value for key, value in given.items() if value is not None}
    form = _form_of(draft)
    parameters = read_parameters(draft.get("parameters", {}))
    for name in free:
        if name not in parameters:
            raise undeclared(name, parameters)
    scope = scope_of(parameters, free)

    own = _read_mdp(draft, form, known, scope)
    keep = _word_of(draft, "unreached", "drop", "keep") == "keep"
    visited = visited_states(own, keep)
    _check_acting(own, visited, form)
    if _word_of(draft, "values", "state", "action") == "action":
        pairs = over_pairs(own)
        kept = None if visited is None else np.flatnonzero(visited)
        rows = pairs.dynamics.states
        draft["features"] = features_by_pair(draft["features"], own.dynamics, rows, kept)
        visited = visited_states(pairs, keep and kept is None)
        taken = own.target.support | own.behavior.support
        mdp = joined(pairs, taken if visited is None else visited)
    else:
        draft["features"] = resolved("features", draft["features"], own.dynamics.states)
        mdp = joined(own, visited)
    table = read_features(draft["features"], mdp.dynamics.states, scope)
    features = (
        tabular(mdp.n_states, mdp.n_without_end) if table is None else joined_rows(table, mdp)
    )
    if not mdp.interest.support.any():
        raise ProblemError(
            "interest: got 0 in every state that runs visit, expected a positive interest in one."
        )
    theta0 = _read_theta0(draft, features, mdp if table is None else None, changed, scope)
    notes = (*stated_notes(draft), *own.dynamics.notes, *scope.notes)
    return fields_of(mdp, Mdp) | {
        "name": text_of("name", draft.get("name", "")),
        "description": text_of("description", draft.get("description", "")),
        "features": features,
        "theta0": theta0,
        "uncovered": _uncovered(own),
        "notes": tuple(dict.fromkeys(notes)),
        "parameters": parameters,
        "free": free,
        "draft": draft,
    }


def own_mdp(draft: Draft) -> Mdp:
    """The MDP of a checked draft on the user's own states, with parameters at their values."""
    scope = scope_of(read_parameters(draft.get("parameters", {})))
    return _read_mdp(dict(draft), _form_of(draft), None, scope)


def _read_mdp(draft: Draft, form: str, dynamics: Dynamics | None, scope: Scope) -> Mdp:
    """The MDP on the user's own states. The values that it reads become plain in the draft."""
    if form == "target_chain":
        draft |= plain_chains(draft)
        dynamics, chains = from_chains(draft, scope)
        dynamics = _finished(dynamics, draft, scope)
        policies = [chain.at(dynamics.choice_state, dynamics.choice_action) for chain in chains]
    else:
        if dynamics is None:
            draft |= plain_arrays(draft) if form == "P" else {}
            read = from_arrays if form == "P" else from_records
            dynamics = _finished(read(draft, scope), draft, scope)
        for key in POLICIES:
            draft[key] = plain_policy(key, draft[key], dynamics.states, dynamics.actions, scope)
        policies = [read_policy(key, draft[key], dynamics, scope) for key in POLICIES]
    states = dynamics.states
    for key in draft.keys() & {"gamma", "lambda", "interest", "start"}:
        draft[key] = resolved(key, draft[key], states)
    return mdp_of(
        dynamics,
        target=policies[0],
        behavior=policies[1],
        gamma=read_rate("gamma", draft["gamma"], states, scope),
        lambda_=read_rate("lambda", draft.get("lambda", 0), states, scope),
        interest=read_interest(draft.get("interest", 1), states, scope),
        start=read_first_state(draft["start"], dynamics, scope) if "start" in draft else None,
    )


def _finished(dynamics: Dynamics, draft: Draft, scope: Scope) -> Dynamics:
    """With the terminal states taken out, and with what was noted so far."""
    if not len(dynamics.choice_state):
        raise ProblemError("The problem has no transitions: all probabilities sum to 0.")
    if "terminal" in draft:
        dynamics = ended_at(draft["terminal"], dynamics, scope)
    idle = ~dynamics.acting
    states = replace(dynamics.states, spare=idle) if idle.any() else dynamics.states
    return replace(dynamics, states=states, notes=tuple(scope.notes))


def _check_acting(mdp: Mdp, visited: Mask | None, form: str) -> None:
    """Each visited state needs transitions, and a distribution from each policy."""
    dynamics, label = mdp.dynamics, mdp.dynamics.states.label
    visited = np.ones(mdp.n_states, dtype=bool) if visited is None else visited
    if (stuck := visited & ~dynamics.acting).any():
        raise ProblemError(
            f"`{form}` has no transitions from {label(np.argmax(stuck))}, so its probabilities "
            f"sum to 0. {terminal_advice(dynamics, stuck, mdp.start is not None)}"
        )
    keys = CHAINS if form in CHAINS else POLICIES
    for key, policy in zip(keys, (mdp.target, mdp.behavior), strict=True):
        if (idle := visited & ~dynamics.having(mdp.choice_state[policy.support])).any():
            raise ProblemError(
                f"{key}, {label(np.argmax(idle))}: the probabilities sum to 0, expected 1. "
                "Only a terminal state, or one that no run from `start` reaches, needs no action."
            )


def _read_theta0(
    draft: Draft,
    features: NumberMatrix,
    tabular_on: Mdp | None,
    changed: Collection[str],
    scope: Scope,
) -> Numbers:
    """With tabular features, θ₀ may also follow the user's own states."""
    columns = numbered("feature", features.shape[1])
    length = shape_of(draft.get("theta0"))[:1]
    if length not in ((), (len(columns),)):
        if "features" in changed and "theta0" not in changed:
            del draft["theta0"]  # It was for the old features.
        elif tabular_on is not None and length == (len(own := tabular_on.dynamics.states),):
            return read_vector("theta0", draft["theta0"], own, scope)[tabular_on.kept]
    return read_vector("theta0", draft.get("theta0", 0), columns, scope)


def _uncovered(mdp: Mdp) -> tuple[tuple[str, str], ...]:
    taken = mdp.behavior.support
    choices = np.flatnonzero(mdp.target.support & ~taken)
    if len(choices):
        # A row of zeros marks a state that is never acted in, such as a terminal one.
        acts = mdp.dynamics.having(mdp.choice_state[taken])
        choices = choices[acts[mdp.choice_state[choices]]]
    pairs = zip(mdp.choice_state[choices], mdp.choice_action[choices], strict=True)
    return tuple((mdp.states[state], mdp.actions[action]) for state, action in pairs)


def _form_of(draft: Draft) -> str:
    """The key that holds the dynamics."""
    forms = [form for form in _FORMS if form in draft]
    if len(forms) != 1:
        got = " and ".join(f"`{form}`" for form in forms) or "no dynamics"
        raise ProblemError(
            f"The problem has {got}. Give exactly one of `transitions`, `P`, "
            "or `target_chain` with `behavior_chain`."
        )
    needed, allowed = _FORMS[forms[0]]
    for key in (*DYNAMICS_KEYS, "actions", "target", "behavior"):
        if key in draft and key not in (*forms, *needed, *allowed):
            cure = _INSTEAD.get((key, forms[0]), "Remove it")
            raise ProblemError(f"`{key}` does not go with `{forms[0]}`. {cure}.")
    if missing := [f"`{key}`" for key in ("gamma", "features", *needed) if key not in draft]:
        cure = _GIVE_GAMMA * ("gamma" not in draft)
        raise ProblemError(f"The problem lacks {' and '.join(missing)}.{cure}")
    return forms[0]


def _word_of(draft: Draft, key: str, default: str, other: str) -> str:
    """The value of a key that is one of two words."""
    word = draft.get(key, default)
    if not isinstance(word, str) or word.lower() not in (default, other):
        raise unexpected(key, word, f'"{default}" or "{other}"')
    return word.lower()


def check_nothing_strayed(draft: Draft) -> None:
    """In TOML, a key that is typed below a heading belongs to that heading's table."""
    records = draft.get("transitions")
    last = records[-1] if isinstance(records, list) and records else None
    for heading, table in (("[parameters]", draft.get("parameters")), ("[[transitions]]", last)):
        for name, value in table.items() if isinstance(table, dict) else ():
            key = "R" if name == "R" and not records else str(name).lower()
            bare = isinstance(value, int | float | str | list)
            listing = key == "terminal" and (isinstance(value, list) or value == "absorbing")
            if ((bare and key in _EASILY_STRAYED) or listing) and key not in draft:
                raise ProblemError(
                    f"`{name}` is inside {heading}. Move it above that heading"
                    + (", or declare a parameter as { value = … }." if table is not last else ".")
                )
