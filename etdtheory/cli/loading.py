"""PROBLEM and the options that change it, declared once for every command."""

import inspect
import os
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, load, parse, read_table, read_value
from etdtheory.problem.messages import unexpected

Source = Annotated[
    str,
    typer.Argument(
        metavar="PROBLEM",
        help="A .toml, .json, .npz, .mat or .csv file, a name from `etdtheory examples`, "
        "or gym:FrozenLake-v1.",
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
EnvArguments = Annotated[
    list[str] | None,
    typer.Option(
        "--env-arg",
        metavar="NAME=VALUE",
        help="With gym:NAME, an argument of the environment. May be repeated.",
    ),
]


def _table_option(what: str, *flags: str) -> Any:
    files = "from a .npy, .npz, .csv or .json file with a row for each state"
    return typer.Option(*flags, metavar="FILE", help=f"{what}, {files}.")


Target = Annotated[
    str | None, _table_option("The target policy, as probabilities or actions", "--target")
]
Behavior = Annotated[str | None, _table_option("The behavior policy", "--behavior", "--behaviour")]
Features = Annotated[str | None, _table_option("The features", "--features")]
# So that a script may pass the same options to every command.
_UNUSED_SEED = inspect.Parameter(
    "seed",
    inspect.Parameter.KEYWORD_ONLY,
    default=0,
    annotation=Annotated[int, typer.Option("--seed", hidden=True)],
)


def load_problem(
    source: Source,
    changes: Changes = None,
    target: Target = None,
    behavior: Behavior = None,
    features: Features = None,
    env_args: EnvArguments = None,
) -> Problem:
    typed = assignments("--set", changes)
    settings = {name: typed_value(name, text) for name, text in typed.items()}
    tables = {"target": target, "behavior": behavior, "features": features}
    keys = {key: typed_value(key, text) for key, text in tables.items() if text is not None}
    if twice := keys.keys() & settings.keys():
        raise ProblemError(f"got both --{min(twice)} and --set {min(twice)}=…, expected one.")
    if env_args:
        keys["env_args"] = assignments("--env-arg", env_args)
    return load(source, settings=settings, **keys)


def with_problem(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command, with the parameters of `load_problem` in place of its `problem`."""
    own = inspect.signature(command, eval_str=True).parameters
    if "problem" not in own:
        return command
    source, *loading = inspect.signature(load_problem).parameters.values()

    @wraps(command)
    def loaded(**options: Any) -> Any:
        problem = load_problem(**{p.name: options[p.name] for p in (source, *loading)})
        return command(**{name: problem if name == "problem" else options[name] for name in own})

    declared = [*(source if name == "problem" else own[name] for name in own), *loading]
    declared += [] if "seed" in own else [_UNUSED_SEED]
    loaded.__annotations__ = {p.name: p.annotation for p in declared}
    loaded.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [p.replace(kind=p.KEYWORD_ONLY) for p in declared]
    )
    return loaded


def assignments(option: str, given: list[str] | None) -> dict[str, str]:
    found = {}
    for assignment in given or ():
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise unexpected(option, assignment, "NAME=VALUE")
        found[name] = text
    return found


def typed_value(name: str, text: str) -> Any:
    """A number, an expression, a list, a table by state name, or what a file holds."""
    if name.lower() in ("name", "description"):
        return text
    if os.path.splitext(text)[1][1:].isalpha():  # No number or expression ends so.
        return read_table(text)
    if text.startswith("{"):
        try:
            return parse(f"value = {text}", ".toml")["value"]
        except ProblemError:
            raise unexpected(name, text, 'a table such as {left = 0.5, right = "1/3"}') from None
    if re.fullmatch(r"-?\d+,\d+", text):
        raise unexpected(name, text, "a decimal point, as in 0.9, or a list in brackets")
    return read_value(name, text)
