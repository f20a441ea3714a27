"""Reading files within the limits, and writing them whole or not at all."""

import json
import os
import re
import secrets
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.files.ledger import Contents, ledger
from etdtheory.problem.messages import shown

PathLike = str | os.PathLike[str]

# Python's TOML reader needs memory in the square of such a key's length.
_KEY_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+'"""
_LONG_DOTTED_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_KEY_PART})[ \t]*+){{{limits.NESTING}}}")


@contextmanager
def whole_file(path: PathLike, contents: Contents = None) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    target = _real(path)
    with _draft(target, str(path), contents) as draft:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def write_whole(path: PathLike, content: str | bytes, contents: Contents = None) -> None:
    """Write bytes, or text as UTF-8. A failure leaves any older file as it was."""
    with whole_file(path, contents) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def plan_output(path: PathLike, option: str, size: int = 1) -> None:
    """Refuse, before any long work, a file of at least `size` bytes that could not be written."""
    target, label = _real(path), f"{option} {path}"
    with _draft(target, label, None) as draft:
        if size > (free := shutil.disk_usage(draft).free):
            raise ProblemError(
                f"Cannot write {label}: the disk is too full, with {free / 2**20:,.0f} MB free."
            )
        os.truncate(draft, size)  # This meets any limit on the size of files, and writes nothing.
    ledger().plan_output(target, label)


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


@contextmanager
def _draft(target: Path, label: str, contents: Contents) -> Iterator[Path]:
    """A new and empty file beside `target`, if that may be replaced. None is left behind."""
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        ledger().check_output(target, label, contents)
        if os.path.lexists(target):
            if not target.is_file():
                raise ProblemError(f"Cannot write {label}: it is not an ordinary file.")
            # Renaming a file over it would succeed, whatever its permissions.
            if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
                raise ProblemError(f"Cannot write {label}: it is read-only.")
        draft.touch(exist_ok=False)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ProblemError(f"Cannot write {label}: {error.strerror or error}.") from None


@contextmanager
def reading(path: PathLike, contents: Contents = None) -> Iterator[Path]:
    """Puts the file's name in front of whatever is wrong with it, and guards it from outputs."""
    file = Path(os.path.expanduser(path))
    try:
        yield file
    except OSError as error:
        raise ProblemError(f"Cannot read {path}: {error.strerror or error}.") from None
    except MemoryError:
        raise ProblemError(f"{path}: there is not enough memory to read it.") from None
    except ProblemError as error:
        raise ProblemError(f"{path}: {error}") from None
    ledger().note_input(file, str(path), contents)


def read_text(path: Path, kind: str) -> str:
    limit = limits.FILE_BYTES[kind]
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = b"" if size > limit else file.read(size + 1 if size else limit + 1)
    if max(size, len(data)) > limit:
        raise ProblemError(
            f"a {kind} file may have {limit // 2**20} MB at most. Use NumPy's formats for more."
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ProblemError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def parse(text: str, kind: str) -> Any:
    """The data in TOML or JSON text."""
    try:
        if kind == ".toml":
            if _LONG_DOTTED_KEY.search(text):
                raise RecursionError
            return tomllib.loads(text, parse_float=float_or_text)
        return json.loads(text, parse_float=float_or_text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ProblemError(
            f"lists and tables are nested more than {limits.NESTING} deep."
        ) from None
    except ProblemError:
        raise
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise ProblemError(f"not valid {kind[1:].upper()}: {error}.{_fault(text, error)}") from None
    except ValueError:
        raise ProblemError(f"a number may have {limits.BITS * 3 // 10:,} digits at most.") from None


def _fault(text: str, error: ValueError) -> str:
    """The text at which a parser stopped, with invisible characters shown, and the likely cure."""
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    if not place or not text.strip():
        return ""
    line, column = text.split("\n", int(place[1]))[int(place[1]) - 1], int(place[2]) - 1
    cure = ""
    if re.match(r"\.\d|,\d", line[column:]):
        cure = " Write decimals with a digit on each side of a point, as in 0.5."
    elif re.match(r"\s*(?:[-/*+^(“”‘’]|[A-Za-z])", line[column:]):
        cure = ' Names and fractions go in straight quotes, as in "1/3".'
    return f" It reads {shown(line[max(column - 20, 0) : column + 20])}.{cure}"


def float_or_text(literal: str) -> float | str:
    """A literal that no float prints as, such as 0.99999999999999999999, stays exact as text."""
    value = float(literal)
    if (len(literal) < 16 and 1e-300 < abs(value) < 1e300) or repr(value) == literal:
        return value
    mantissa = literal.lower().partition("e")[0]
    digits = sum(map(str.isdigit, mantissa.lstrip("+-0._")))
    if not digits:
        return value
    if (
        digits < 800
        and 0 < abs(value) < 1e300
        and Decimal(f"{value:.{digits - 1}e}") == Decimal(literal)
    ):
        return value
    return literal.replace("_", "")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ProblemError(f"the key {shown(key)} appears twice in one table. Keep one.")
            seen.add(key)
    return table
