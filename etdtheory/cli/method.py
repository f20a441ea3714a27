"""The options that say which algorithm is meant, and in which arithmetic its theory is computed."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from etdtheory.algorithms import DEFINITIONS
from etdtheory.cli.loading import typed_value
from etdtheory.cli.options import OptionGroup, option
from etdtheory.cli.own_code import typed_algorithm
from etdtheory.problem.messages import unexpected


def algorithms_help() -> str:
    """The table that ends a command's help, made from the algorithms' own definitions."""
    # The line \b keeps Typer from filling the paragraph that it starts.
    lines = ['Algorithms, whose options go in brackets, as in "etd(ceiling=1, window=4)":\n\n\b']
    for name, definition in DEFINITIONS.items():
        lines.append(f"{name:<16}{definition.label} ({definition.source})")
        for each in definition.options:
            default = "" if each.default is None else f" [default: {each.default}]"
            lines.append(f"  {each.name:<14}{each.meaning}{default}")
    lines.append(f"{'FILE.py:NAME':<16}your own etd.Algorithm; the file is run\n")
    lines.append(
        "Those with eta are gradient methods. They take no radius, and only check, matrices, "
        "simulate, compare, audit and explore take them."
    )
    return "\n".join(lines)


def _read_beta(text: str | None) -> Any:
    if text is None:
        return None
    # Without brackets, a list would look like one of `simulate`'s sweeps.
    if not text.strip() or ("," in text and not text.lstrip().startswith(("[", "{"))):
        raise unexpected("--beta", text, "one number, as in 0.9, or one for each state in brackets")
    return typed_value("beta", text.strip())


def _known_arithmetic(name: str) -> str:
    if name not in ("auto", "exact", "float"):
        raise unexpected("arithmetic", name, "'auto', 'exact' or 'float'")
    return name


Beta = Annotated[
    str | None,
    option(
        "--beta",
        "B",
        "ETD(λ,β): the follow-on trace decays by B, not γ. A number, or [one for each state].",
        callback=_read_beta,
    ),
]
Arithmetic = Annotated[
    str,
    option(
        "--arithmetic",
        "auto|exact|float",
        "Fractions, or floats with proven bounds. auto goes by the problem's size.",
    ),
]
# A script may pass the same options to every command, also to those that have no use for this one.
UnusedArithmetic = Annotated[
    str, typer.Option("--arithmetic", hidden=True, callback=_known_arithmetic)
]


@dataclass(frozen=True)
class MethodOptions(OptionGroup):
    """The fields are named as the keywords of `analyze`, `noise`, `verify` and the rest."""

    algorithm: Annotated[
        Any,
        option(
            "--algorithm",
            "NAME",
            "One of those listed below.",
            parser=str,
            callback=typed_algorithm,
        ),
    ] = "etd"
    beta: Beta = None
    arithmetic: Arithmetic = "auto"
