"""Problems by name or from files."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem.files import PathLike, parse, read_text, reading
from etdtheory.problem.messages import nearest, shown
from etdtheory.problem.model import Problem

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


def load(source: PathLike, parameters: Mapping[str, Any] | None = None, **keys: Any) -> Problem:
    """A built-in problem or a file. `parameters` and `keys` change it as in `Problem.replace`."""
    if isinstance(source, str) and source.lower() in _BUILT_IN and not Path(source).is_file():
        problem = Problem.from_keys(parse(example_text(source), ".toml"))
    else:
        with reading(source) as path:
            problem = Problem.from_keys(parse(read_text(path, path.suffix), path.suffix))
    if parameters:
        keys["parameters"] = parameters
    return problem.replace(**keys) if keys else problem
