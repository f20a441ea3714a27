"""A record of the files that were read, so that no output takes the place of one.

Everything is read through `disk.reading` and written through `disk.whole_file`, and both report
here. A file is known by its real path and by its inode, so no link or spelling hides it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from etdtheory.errors import ProblemError

Contents = Literal["problem", "runs"] | None
"""What may be saved back to the file that it was loaded from. None is anything else."""


@dataclass
class Ledger:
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


_ledgers = [Ledger()]


def ledger() -> Ledger:
    """That of the command which is running, or else of the whole process."""
    return _ledgers[-1]


@contextmanager
def own_ledger() -> Iterator[None]:
    """For one command, whose files have nothing to do with those of another."""
    _ledgers.append(Ledger())
    try:
        yield
    finally:
        _ledgers.pop()
