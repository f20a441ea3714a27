"""Problems by name or from files."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem.checking.check import build
from etdtheory.problem.files.disk import PathLike, parse, reading
from etdtheory.problem.files.stored import read_keys
from etdtheory.problem.messages import nearest, shown, unexpected, with_known_keys
from etdtheory.problem.model import Problem
from etdtheory.problem.sources.environments import keys_by_name, require_gamma
from etdtheory.problem.values.draft import KEYS
from etdtheory.problem.values.parameters import read_parameters

_BUILT_IN = (
    *("two-state", "five-state", "baird", "kolter"),
    *("interest", "boyan", "random-walk", "collision"),
)


def examples() -> dict[str, str]:
    """The names of the built-in problems, each with its description."""
    return {name: parse(example_text(name), ".toml")["description"] for name in _BUILT_IN}


def example_text(name: str) -> str:
    """The TOML file of a built-in problem."""
    if name.lower() not in _BUILT_IN:
        raise ProblemError(
            f"There is no built-in problem {shown(name)}. {nearest(name, _BUILT_IN)}"
        )
    return (files(__package__) / "builtin" / f"{name.lower()}.toml").read_text(encoding="utf-8")


def load(
    source: PathLike,
    parameters: Mapping[str, Any] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    env_args: Mapping[str, Any] | None = None,
    **keys: Any,
) -> Problem:
    """A file, a built-in problem, or `gym:NAME`, which Gymnasium makes with `env_args`.

    `parameters` and `keys` change it as in `Problem.replace`, and may supply what it lacks.
    `settings` are as for `--set`: a name is a parameter's if there is one, and otherwise a key.
    """
    if parameters:
        keys["parameters"] = parameters
    if not isinstance(source, str | os.PathLike):
        raise unexpected("load", source, "a path or a built-in name")
    if isinstance(source, str) and source.lower().startswith("gym:"):
        stored = keys_by_name(source[4:].strip(), env_args or {})
        require_gamma(settings or {}, keys)
        return _built(stored, settings, keys)
    if env_args:
        raise ProblemError("Environment arguments are for gym:NAME problems only.")
    if isinstance(source, str) and source.lower() in _BUILT_IN and not os.path.isfile(source):
        return _built(parse(example_text(source), ".toml"), settings, keys)
    if not Path(source).suffix and not os.path.exists(source):
        hint = nearest(str(source), _BUILT_IN)
        raise ProblemError(f"{shown(str(source))} is no file and no built-in problem. {hint}")
    with reading(source, "problem") as path:
        stored = read_keys(path)
        return _built(stored, settings, keys, name=path.stem.encode(errors="replace").decode())


def _built(
    stored: Any, settings: Mapping[str, Any] | None, keys: Mapping[str, Any], name: str = ""
) -> Problem:
    stored = {"name": name} | with_known_keys("The problem", stored, KEYS)
    declared = read_parameters(stored.get("parameters") or {})
    changes = dict(settings or {})
    if values := {each: changes.pop(each) for each in declared if each in changes}:
        changes["parameters"] = values
    return build(stored, changes, keys)
