"""From a problem's keys to the `Problem`."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from etdtheory.algebra.numbers import Numbers
from etdtheory.errors import ProblemError
from etdtheory.problem.checking.action_values import features_by_pair, over_pairs
from etdtheory.problem.checking.episodes import joined
from etdtheory.problem.messages import spelt, unexpected
from etdtheory.problem.model import Problem, fields_of
from etdtheory.problem.values.draft import DEFAULTS, DYNAMICS_KEYS, KEYS, source_of
from etdtheory.problem.values.forms.dynamics import Dynamics, from_chains, from_matrices
from etdtheory.problem.values.forms.records import from_records
from etdtheory.problem.values.names import numbered, text_of
from etdtheory.problem.values.numbers.cells import Scope
from etdtheory.problem.values.parameters import read_parameters, undeclared, updated
from etdtheory.problem.values.per_state import (
    read_features,
    read_interest,
    read_policy,
    read_rate,
    read_start,
    resolved,
    tabular,
)
from etdtheory.problem.values.sheet import of_dynamics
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
_SHAPING = {*DYNAMICS_KEYS, "states", "actions", "parameters", "values"}
_PER_STATE = ("target", "behavior", "gamma", "lambda", "interest", "start")
_PROBABILITIES = {
    "transitions",
    "P",
    "target_chain",
    "behavior_chain",
    "target",
    "behavior",
    "start",
}


def build(keys: Mapping[str, Any], *changes: Mapping[str, Any]) -> Problem:
    source = source_of(keys)
    _check_nothing_strayed(source)
    changed: set[str] = set()
    for each in changes:
        source |= (new := _changes(source, each))
        changed.update(new)
    problem = _assemble(source, (), changed=changed)
    _check_identities(problem)
    return problem


def rebuild(problem: Problem, keys: Mapping[str, Any], free: tuple[str, ...]) -> Problem:
    changes = _changes(problem.source, keys)
    same = free == problem.free and _SHAPING.isdisjoint(changes)
    same = same and not _about_actions(problem.source)
    dynamics = problem.dynamics if same else None
    changed = _assemble({**problem.source, **changes}, free, dynamics, changes)
    if not _PROBABILITIES.isdisjoint(changes):
        _check_identities(changed)
    return changed


def _changes(source: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """New values for keys. A name that is no key may be a parameter's."""
    declared = read_parameters(source.get("parameters") or {})
    values = {name: value for name, value in keys.items() if name in declared and name not in KEYS}
    rest = {name: value for name, value in keys.items() if name not in values}
    if isinstance(rest.get("p"), str | float | int):  # One number is no transition array P.
        raise undeclared("p", declared)
    spelt("The changes", rest, [*declared, *KEYS])
    changes = source_of(rest)
    if values or "parameters" in changes:
        table = updated(declared, changes.get("parameters") or {})
        changes["parameters"] = updated(read_parameters(table), values) if values else table
    stale = [note for key, (_, note) in DEFAULTS.items() if changes.get(key) is not None]
    if stale and "notes" not in changes and isinstance(source.get("notes"), list):
        changes["notes"] = [note for note in source["notes"] if note not in stale]
    return {key: x for key, x in changes.items() if x is not None or key not in DEFAULTS}


def _check_nothing_strayed(source: Mapping[str, Any]) -> None:
    """In TOML, a key that is typed below a heading belongs to that heading's table."""
    records = source.get("transitions")
    last = records[-1] if isinstance(records, list) and records else None
    for heading, table in (("[parameters]", source.get("parameters")), ("[[transitions]]", last)):
        for name, value in table.items() if isinstance(table, dict) else ():
            key = "R" if name == "R" and not records else str(name).lower()
            bare = isinstance(value, int | float | str | list)
            if bare and key in (*_PER_STATE, "features", "theta0", "R") and key not in source:
                raise ProblemError(
                    f"`{name}` is inside {heading}. Move it above that heading"
                    + (", or declare a parameter as { value = … }." if table is not last else ".")
                )


def _check_identities(problem: Problem) -> None:
    """Rows must sum to 1 for all values of the parameters, and not just for the given ones."""
    if len(problem.free) < len(problem.parameters):
        _assemble(problem.source, tuple(problem.parameters))


def _form(source: Mapping[str, Any]) -> str:
    forms = [form for form in _FORMS if form in source]
    if len(forms) != 1:
        got = " and ".join(f"`{form}`" for form in forms) or "no dynamics"
        raise ProblemError(
            f"The problem has {got}. Give exactly one of `transitions`, `P`, "
            "or `target_chain` with `behavior_chain`."
        )
    needed, allowed = _FORMS[forms[0]]
    for key in (*DYNAMICS_KEYS, "actions", "target", "behavior"):
        if key in source and key not in (*forms, *needed, *allowed):
            cure = _INSTEAD.get((key, forms[0]), "Remove it")
            raise ProblemError(f"`{key}` does not go with `{forms[0]}`. {cure}.")
    if missing := [f"`{key}`" for key in ("gamma", "features", *needed) if key not in source]:
        raise ProblemError(f"The problem lacks {' and '.join(missing)}.")
    return forms[0]


def _assemble(
    given: Mapping[str, Any],
    free: tuple[str, ...],
    dynamics: Dynamics | None = None,
    changed: Container[str] = (),
) -> Problem:
    source = {key: value for key, value in given.items() if value is not None}
    form = _form(source)
    source |= of_dynamics(source)
    parameters = read_parameters(source.get("parameters", {}))
    for name in free:
        if name not in parameters:
            raise undeclared(name, parameters)
    scope = Scope({name: parameter.value for name, parameter in parameters.items()}, free)

    if form == "target_chain":
        dynamics, *chains = from_chains(source, scope)
    elif dynamics is None:
        dynamics = (from_matrices if form == "P" else from_records)(source, scope)
        dynamics = replace(dynamics, notes=tuple(scope.notes))
    states = dynamics.states
    for key in _PER_STATE:
        if key in source:
            source[key] = resolved(key, source[key], states, dynamics.actions)
    if form == "target_chain":
        target, behavior = (c.at(dynamics.choice_state, dynamics.choice_action) for c in chains)
    else:
        target, behavior = (read_policy(k, source[k], dynamics, scope) for k in _FORMS[form][0])
    problem = Problem(
        name=text_of("name", source.get("name", "")),
        description=text_of("description", source.get("description", "")),
        **fields_of(dynamics),
        target=target,
        behavior=behavior,
        gamma=read_rate("gamma", source["gamma"], states, scope),
        lambda_=read_rate("lambda", source.get("lambda", 0), states, scope),
        interest=read_interest(source.get("interest", 1), states, scope),
        features=tabular(len(states), 0),
        start=read_start(source["start"], states, scope) if "start" in source else None,
        theta0=Numbers.of([]),
        uncovered=_uncovered(dynamics, target, behavior),
        parameters=parameters,
        free=free,
        source=source,
    )
    used = None
    if _about_actions(source):
        kept, used = joined(problem).kept, target.support | behavior.support
        problem = over_pairs(problem)
        pairs = problem.dynamics.states
        source["features"] = features_by_pair(source["features"], dynamics, pairs, kept)
    else:
        source["features"] = resolved("features", source["features"], states, dynamics.actions)
    features = read_features(source["features"], problem.dynamics.states, scope)
    problem = joined(replace(problem, features=features or problem.features), used)
    if features is None:
        problem = replace(
            problem, features=tabular(problem.n_states, problem.end or problem.n_states)
        )
    if not problem.interest.support.any():
        raise ProblemError(
            "interest: got 0 in every state that runs visit, expected a positive interest in one."
        )
    columns = numbered("feature", problem.n_features)
    fits = shape_of(source.get("theta0"))[:1] in ((), (len(columns),))
    if not fits and "features" in changed and "theta0" not in changed:
        del source["theta0"]  # It was for the old features.
    theta0 = read_vector("theta0", source.get("theta0", 0), columns, scope)
    stated = source.get("notes", [])
    if not isinstance(stated, list):
        raise unexpected("notes", stated, "a list of sentences")
    notes = (*(text_of("notes", note) for note in stated), *dynamics.notes, *scope.notes)
    return replace(problem, theta0=theta0, notes=tuple(dict.fromkeys(notes)))


def _about_actions(source: Mapping[str, Any]) -> bool:
    values = source.get("values", "state")
    if not isinstance(values, str) or values.lower() not in ("state", "action"):
        raise unexpected("values", values, '"state" or "action"')
    return values.lower() == "action"


def _uncovered(dynamics: Dynamics, target: Numbers, behavior: Numbers) -> Any:
    taken = behavior.support
    choices = np.flatnonzero(target.support & ~taken)
    if len(choices):
        # A row of zeros marks a state that is never acted in, such as a terminal one.
        acts = np.bincount(dynamics.choice_state[taken], minlength=len(dynamics.states)) > 0
        choices = choices[acts[dynamics.choice_state[choices]]]
    states, actions = dynamics.states.names, dynamics.actions.names
    pairs = zip(dynamics.choice_state[choices], dynamics.choice_action[choices], strict=True)
    return tuple((states[state], actions[action]) for state, action in pairs)
