"""The options that say which algorithm is meant, and in which arithmetic its theory is computed."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer

from etdtheory.cli.loading import typed_value
from etdtheory.cli.options import OptionGroup, option
from etdtheory.problem.messages import unexpected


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
# A script may pass the same options to every command, also to those that have no use for this one.
UnusedArithmetic = Annotated[
    str, typer.Option("--arithmetic", hidden=True, callback=_known_arithmetic)
]


@dataclass(frozen=True)
class MethodOptions(OptionGroup):
    """The fields are named as the keywords of `analyze`, `noise`, `verify` and the rest."""

    algorithm: Annotated[
        str, option("--algorithm", "etd|td", "Emphatic TD(λ), or off-policy TD(λ).")
    ] = "etd"
    beta: Beta = None
    arithmetic: Annotated[
        str,
        option(
            "--arithmetic",
            "auto|exact|float",
            "Fractions, or floats with proven bounds. auto goes by the problem's size.",
        ),
    ] = "auto"
