"""Reading files within the limits, and writing them whole or not at all.

Everything is read through `reading` and written through `whole_file`. Both report to a ledger, so
that no output takes the place of an input. It knows a file by its real path and by its inode, so
no link or spelling hides one.
"""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

from etdtheory.errors import ProblemError
from etdtheory.problem import limits
from etdtheory.problem.messages import unexpected

PathLike = str | os.PathLike[str]
Contents = Literal["problem", "runs"] | None
"""What may be saved back to the file that it was loaded from. None is anything else."""


def as_path(path: object) -> Path:
    """A file's name as a user gave it, with ~ for the home folder."""
    if not isinstance(path, str | os.PathLike):
        raise unexpected("path", path, "the name of a file")
    return Path(os.path.expanduser(path))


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
    _ledgers[-1].plan_output(target, label)


def _real(path: PathLike) -> Path:
    return Path(os.path.realpath(as_path(path)))


@contextmanager
def _draft(target: Path, label: str, contents: Contents) -> Iterator[Path]:
    """A new and empty file beside `target`, if that may be replaced. None is left behind."""
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        _ledgers[-1].check_output(target, label, contents)
        if os.path.lexists(target):
            if not target.is_file():
                raise ProblemError(f"Cannot write {label}: it is not an ordinary file.")
            # Renaming a file over it would succeed, whatever its permissions.
            if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
                raise ProblemError(f"Cannot write {label}: it is read-only.")
            # In a shared folder such as /tmp, only an owner may rename a file over another.
            folder = target.parent.stat()
            owners = 0, folder.st_uid, target.stat().st_uid
            if folder.st_mode & stat.S_ISVTX and os.geteuid() not in owners:
                raise ProblemError(f"Cannot write {label}: it belongs to another user.")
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
    file = as_path(path)
    try:
        yield file
    except OSError as error:
        raise ProblemError(f"Cannot read {path}: {error.strerror or error}.") from None
    except MemoryError:
        raise ProblemError(f"{path}: there is not enough memory to read it.") from None
    except ProblemError as error:
        raise ProblemError(f"{path}: {error}") from None
    _ledgers[-1].note_input(file, str(path), contents)


def read_bytes(path: Path, kind: str) -> bytes:
    limit = limits.FILE_BYTES[kind]
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        data = b"" if size > limit else file.read(size + 1 if size else limit + 1)
    if max(size, len(data)) > limit:
        raise ProblemError(
            f"a {kind} file may have {limit // 2**20} MB at most. Use NumPy's formats for more."
        )
    return data


def decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ProblemError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


@dataclass
class _Ledger:
    _inputs: dict[object, tuple[str, Contents]] = field(default_factory=dict)
    """Under each identity of a file that was read: its name as given, and what it holds."""
    _planned: dict[Path, str] = field(default_factory=dict)
    """The real paths that a command will write, each with the option that names it."""

    def note_input(self, file: Path, name: str, contents: Contents) -> None:
        self._inputs |= dict.fromkeys(_identities(file), (name, contents))
        for output, label in self._planned.items():
            self.check_output(output, label, None)

    def plan_output(self, file: Path, label: str) -> None:
        """From now on it is an error to read this file, or to plan another output in it."""
        self.check_output(file, label, None)
        if (other := self._planned.setdefault(file, label)) != label:
            raise ProblemError(f"{other} and {label} are the same file. Give each its own.")

    def check_output(self, file: Path, label: str, contents: Contents) -> None:
        """`file` is a real path, and `label` names it in the error."""
        if not file.exists():  # The input was deleted, and its name is free again.
            self._inputs.pop(file, None)
        for name, read_as in filter(None, map(self._inputs.get, _identities(file))):
            if contents is None or contents != read_as:
                raise ProblemError(
                    f"Cannot write {label}: it would replace the input {name}. Choose another name."
                )


def _identities(file: Path) -> list[object]:
    try:
        found = file.stat()
    except OSError:
        return []
    # Inodes are reused, and the time tells a new file from an old one.
    return [Path(os.path.realpath(file)), (found.st_dev, found.st_ino, found.st_mtime_ns)]


_ledgers = [_Ledger()]
"""The last is that of the command which is running, or else of the whole process."""


@contextmanager
def own_ledger() -> Iterator[None]:
    """For one command, whose files have nothing to do with those of another."""
    _ledgers.append(_Ledger())
    try:
        yield
    finally:
        _ledgers.pop()
