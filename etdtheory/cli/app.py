"""Finds the commands, runs one, and turns what goes wrong into a message and an exit status."""

import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from etdtheory import __version__
from etdtheory.cli import commands
from etdtheory.cli.binding import bound
from etdtheory.cli.method import algorithms_help
from etdtheory.display.characters import visible
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.problem import own_ledger

_FIRST = ("verify", "check", "radius", "matrices", "limit", "simulate", "theorem", "noise", "scan")


def run(arguments: list[str]) -> int:
    try:
        with own_ledger():
            _app(arguments)(arguments or ["--help"], prog_name="etdtheory", obj=arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    except ProblemError as error:
        return _complain(f"Error: {error}", error, 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _complain(f"Error: {place}{error.strerror or error}", error, 2)
    except MemoryError as error:
        return _complain("Error: this needs more memory than there is. Ask for less.", error, 2)
    except NoAnswer as reason:
        return _complain(f"No answer: {reason}", reason, 1)
    return 0


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        epilog="Start with: etdtheory verify five-state",
    )
    app.callback()(_program)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    names = [name for name in dict.fromkeys([*_FIRST, *found]) if name in found]
    # Only the command that runs is imported, so that none pays for another's libraries.
    for name in [name for name in names if [name] == arguments[:1]] or names:
        command = import_module(f"{commands.__name__}.{name}").command
        summary = " ".join((command.__doc__ or "").split("\n\n")[0].split())
        flat = bound(command)
        epilog = algorithms_help() if "algorithm" in flat.__annotations__ else None
        app.command(name, short_help=summary, epilog=epilog)(flat)
    return app


def _version(asked: bool) -> None:
    if asked:
        print(f"etdtheory {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """The theory of constrained emphatic TD learning (Yu, arXiv 1511.07471), computed for your
    problem and compared with runs."""


def _complain(message: str, error: Exception, status: int) -> int:
    lines = "\n".join([message, *getattr(error, "__notes__", ())]).split("\n")
    print("\n".join(map(visible, lines)), file=sys.stderr)
    return status
