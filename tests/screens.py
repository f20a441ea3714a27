"""A stand-in for a terminal, and what a person would see on it."""

import io


class Terminal(io.StringIO):
    def isatty(self):
        return True


def as_seen(written):
    """The words left on a screen, where a carriage return goes back to overwrite the line."""
    words = []
    for line in written.split("\n"):
        seen = ""
        for part in line.split("\r"):
            seen = part + seen[len(part) :]
        words += seen.split()
    return words
