from importlib.resources import files

from etdtheory.cli.output import print_file


def command() -> None:
    """Print the one-file program that checks certificates.

    Save it with `etdtheory checker > checker.py`, and run `python checker.py FILE.json` on what
    `check --certificate` wrote. It needs only Python's standard library.
    """
    print_file((files("etdtheory") / "checker.py").read_text(encoding="utf-8"))
