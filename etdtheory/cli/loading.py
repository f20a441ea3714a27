"""PROBLEM and the options that change it, declared once for every command."""

import os
import re
from typing import Annotated, Any

import typer

from etdtheory.cli.options import option
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, load, read_inline_table, read_table, read_value
from etdtheory.problem.messages import unexpected

_WORDS = "name", "description"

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
    option(
        "--set",
        "NAME=VALUE",
        "Change a parameter, or a key such as gamma or lambda. May be repeated.",
    ),
]
EnvArguments = Annotated[
    list[str] | None,
    option(
        "--env-arg", "NAME=VALUE", "With gym:NAME, an argument of the environment. May be repeated."
    ),
]
_FILES = "from a .npy, .npz, .csv or .json file with a row for each state."
Target = Annotated[
    str | None,
    option("--target", "FILE", f"The target policy, as probabilities or actions, {_FILES}"),
]
Behavior = Annotated[
    str | None, option("--behavior --behaviour", "FILE", f"The behavior policy, {_FILES}")
]
Features = Annotated[str | None, option("--features", "FILE", f"The features, {_FILES}")]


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


def assignments(flag: str, given: list[str] | None) -> dict[str, str]:
    found = {}
    for assignment in given or ():
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise unexpected(flag, assignment, "NAME=VALUE")
        found[name] = text
    return found


def names_a_file(name: str, text: str) -> bool:
    """Whether the text ends as a file's name does, and as no number or expression can."""
    return name.lower() not in _WORDS and os.path.splitext(text)[1][1:].isalpha()


def typed_value(name: str, text: str) -> Any:
    """A number, an expression, a list, a table by state name, or what a file holds."""
    if names_a_file(name, text):
        return read_table(text)
    if name.lower() in _WORDS:
        return text
    if text.startswith("{"):
        return read_inline_table(name, text)
    if re.fullmatch(r"-?\d+,\d+", text):
        raise unexpected(name, text, "a decimal point, as in 0.9, or a list in brackets")
    return read_value(name, text)
