"""PROBLEM and the options that change it, declared once for every command."""

import inspect
import tomllib
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, load

Source = Annotated[
    str,
    typer.Argument(
        metavar="PROBLEM", help="A file, a name from `etdtheory examples`, or gym:FrozenLake-v1."
    ),
]
Changes = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a parameter, or a key such as gamma or lambda. May be repeated.",
    ),
]


def load_problem(source: Source, changes: Changes = None) -> Problem:
    values = {name: _value(text) for name, text in _assignments("--set", changes).items()}
    problem = load(source)
    parameters = {name: values.pop(name) for name in problem.parameters if name in values}
    if parameters:
        values["parameters"] = parameters
    return problem.replace(**values) if values else problem


def with_problem(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, with the parameters of `load_problem` in place of its `problem`."""
    own = inspect.signature(command, eval_str=True).parameters
    if "problem" not in own:
        return command
    source, *loading = inspect.signature(load_problem).parameters.values()

    @wraps(command)
    def loaded(**options: Any) -> Any:
        problem = load_problem(**{p.name: options.pop(p.name) for p in (source, *loading)})
        return command(problem=problem, **options)

    declared = [*(source if name == "problem" else own[name] for name in own), *loading]
    loaded.__annotations__ = {p.name: p.annotation for p in declared}
    loaded.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [p.replace(kind=p.KEYWORD_ONLY) for p in declared]
    )
    return loaded


def _assignments(option: str, given: list[str] | None) -> dict[str, str]:
    found = {}
    for assignment in given or ():
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise ProblemError(f"{option}: got {assignment!r}, expected NAME=VALUE.")
        found[name] = text
    return found


def _value(text: str) -> Any:
    """A list or a table as in a problem file. Anything else stays text, and so stays exact."""
    if text[0] not in "[{":
        return text
    try:
        return tomllib.loads(f"value = {text}", parse_float=str)["value"]
    except (ValueError, RecursionError):
        raise ProblemError(f'--set: got {text!r}, expected a list such as [0.5, "1/3"].') from None
