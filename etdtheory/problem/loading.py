"""Problems by name or from files."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem.arguments import read_flag
from etdtheory.problem.files.disk import PathLike, read_bytes, reading
from etdtheory.problem.files.matlab import matlab_keys, read_variables
from etdtheory.problem.files.stored import (
    SUFFIXES,
    keys_from_arrays,
    keys_to_arrays,
    parse,
    read_keys,
)
from etdtheory.problem.messages import nearest, plain_spelling, shown, unexpected, with_known_keys
from etdtheory.problem.model import Problem
from etdtheory.problem.sources.csv_transitions import (
    keys_of_log,
    keys_of_table,
    looks_like_log,
    read_transitions,
)
from etdtheory.problem.sources.environments import keys_by_name
from etdtheory.problem.values.draft import KEYS
from etdtheory.problem.values.parameters import read_parameters
from etdtheory.status import with_status_line

_BUILT_IN = (
    *("two-state", "five-state", "baird", "kolter"),
    *("interest", "boyan", "random-walk", "collision"),
)


def examples() -> dict[str, str]:
    """Return the names of the built-in problems, each with its description.

    >>> "baird" in examples()
    True
    """
    return {name: parse(example_text(name), ".toml")["description"] for name in _BUILT_IN}


def example_text(name: str) -> str:
    """The TOML file of a built-in problem."""
    if name.lower() not in _BUILT_IN:
        raise ProblemError(
            f"There is no built-in problem {shown(name)}. {nearest(name, _BUILT_IN)}"
        )
    return (files(__package__) / "builtin" / f"{name.lower()}.toml").read_text(encoding="utf-8")


@with_status_line
def load(
    source: PathLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    **keys: object,
) -> Problem:
    """Read a problem from a file, or make a built-in one.

    Args:
        source: A path, the name of a built-in problem, or `gym:NAME`.
        parameters, keys: Changes as for `Problem.replace`, which may supply what a file lacks.
        settings: Changes as for `--set`: a name is a parameter's if there is one, or else a key.
        env_args: The arguments with which Gymnasium makes `gym:NAME`.

    >>> load("two-state", gamma=0.8).array("gamma").tolist()
    [0.8, 0.8]
    """
    if parameters:
        keys["parameters"] = parameters
    for name, table in ("settings", settings), ("env_args", env_args):
        if not isinstance(table, Mapping | None):
            raise unexpected(name, table, "a table of names and values")
    settings = dict(settings or {})
    if not isinstance(source, str | os.PathLike):
        raise unexpected("load", source, "a path or a built-in name")
    if isinstance(source, str) and source.lower().startswith("gym:"):
        return _built(keys_by_name(source[4:].strip(), env_args or {}), settings, keys)
    if env_args:
        raise ProblemError("Environment arguments are for gym:NAME problems only.")
    if isinstance(source, str) and source.lower() in _BUILT_IN and not os.path.isfile(source):
        return _built(parse(example_text(source), ".toml"), settings, keys)
    if not Path(source).suffix and not os.path.exists(source):
        hint = nearest(str(source), _BUILT_IN)
        raise ProblemError(f"{shown(str(source))} is no file and no built-in problem. {hint}")
    with reading(source, "problem") as path:
        suffix, name = path.suffix.lower(), path.stem.encode(errors="replace").decode()
        if suffix in SUFFIXES:
            return _built(read_keys(path), settings, keys, name)
        if suffix == ".mat":
            given = {plain_spelling(k): x for k, x in (settings | keys).items() if x is not None}
            return _built(matlab_keys(read_variables(path), given), settings, keys, name)
        if suffix not in (".csv", ".tsv", ".txt"):
            raise unexpected("the file name's ending", suffix, ".toml, .json, .npz, .mat or .csv")
        columns = read_transitions(read_bytes(path, ".csv"))
        stated = keys.pop("log", settings.pop("log", None))
        if looks_like_log(columns) if stated is None else read_flag("log", stated):
            found = keys_of_log(columns, settings | keys, stated=stated is not None)
            return Problem.from_keys({"name": name} | found)
        return _built(keys_of_table(columns), settings, keys, name)


def _built(
    stored: object, settings: Mapping[str, Any], keys: Mapping[str, Any], name: str = ""
) -> Problem:
    stored = {"name": name} | with_known_keys("The problem", stored, KEYS)
    declared = read_parameters(stored.get("parameters") or {})
    changes = dict(settings)
    if values := {each: changes.pop(each) for each in declared if each in changes}:
        changes["parameters"] = values
    return Problem.from_keys(stored, changes, keys)


def problem_to_arrays(problem: Problem) -> dict[str, Any]:
    """The arrays of the problem's .npz file, to be stored beside others."""
    return keys_to_arrays(problem.draft)


def problem_from_arrays(arrays: Mapping[str, Any]) -> Problem:
    return Problem.from_keys(keys_from_arrays(arrays))
