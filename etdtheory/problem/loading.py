"""Problems by name or from files."""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem.building import build
from etdtheory.problem.files import PathLike, parse, read_text, reading
from etdtheory.problem.messages import nearest, shown, unexpected, with_known_keys
from etdtheory.problem.model import Problem
from etdtheory.problem.parameters import read_parameters
from etdtheory.problem.source import KEYS

_SUFFIXES = (".toml", ".json")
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
    **keys: Any,
) -> Problem:
    """A built-in problem or a file, with `parameters` and `keys` changed as in `Problem.replace`.

    `settings` are as for `--set`: a name is a parameter's if there is one, and otherwise a key.
    """
    if parameters:
        keys["parameters"] = parameters
    if not isinstance(source, str | os.PathLike):
        raise unexpected("load", source, "a path or a built-in name")
    if isinstance(source, str) and source.lower() in _BUILT_IN and not os.path.isfile(source):
        return _built(parse(example_text(source), ".toml"), settings, keys)
    suffix = Path(source).suffix.lower()
    if not suffix and not os.path.exists(source):
        hint = nearest(str(source), _BUILT_IN)
        raise ProblemError(f"{shown(str(source))} is no file and no built-in problem. {hint}")
    with reading(source) as path:
        if suffix not in _SUFFIXES:
            raise unexpected("the name's ending", suffix, " or ".join(_SUFFIXES))
        stored = parse(read_text(path, suffix), suffix)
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
