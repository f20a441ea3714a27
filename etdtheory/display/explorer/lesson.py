"""Lessons: small TOML files of steps, each with a question, settings, and what to notice.

A lesson is data. It can name a built-in problem and a named algorithm, but no file.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from etdtheory.errors import ProblemError
from etdtheory.problem import example_text, parse, read_keys, reading
from etdtheory.problem.messages import nearest, shown, unexpected, with_known_keys

BUILT_IN = ("divergence", "ball", "baird", "trade-offs")
_MOST_STEPS, _LONGEST_TEXT = 30, 2000


@dataclass(frozen=True)
class LessonStep:
    question: str
    button: str
    notice: str
    then: str
    """Something to try with the controls afterwards, or nothing."""
    settings: Mapping[str, str]
    """All that differs from where the controls start, with any built-in `problem`."""


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    summary: str
    steps: tuple[LessonStep, ...]

    @property
    def needs_problem(self) -> bool:
        """Whether some step is about the problem that the command is given."""
        return any("problem" not in step.settings for step in self.steps)


def read_lesson(source: str) -> Lesson:
    """Read a built-in lesson by its name, or a teacher's .toml file."""
    if source.lower() in BUILT_IN:
        file = files(__package__) / "lessons" / f"{source.lower()}.toml"
        return _lesson(source.lower(), parse(file.read_text(encoding="utf-8"), ".toml"))
    if Path(source).suffix.lower() != ".toml":
        hint = "" if os.path.exists(source) else f" {nearest(source, BUILT_IN)}"
        raise ProblemError(f"{shown(source)} is no built-in lesson and no .toml file.{hint}")
    with reading(source) as file:
        return _lesson(file.name, read_keys(file))


def _lesson(name: str, data: object) -> Lesson:
    keys = with_known_keys("The lesson", data, ("title", "summary", "problem", "steps"))
    steps = keys.get("steps")
    if isinstance(steps, Mapping):
        raise ProblemError("Write [[steps]], with double brackets, above each step.")
    if not isinstance(steps, list) or not 0 < len(steps) <= _MOST_STEPS:
        raise unexpected("steps", steps, f"from 1 to {_MOST_STEPS} tables, each under [[steps]]")
    return Lesson(
        name,
        _text("The lesson", keys, "title"),
        _text("The lesson", {"summary": ""} | keys, "summary"),
        tuple(_step(f"step {k}", step, keys.get("problem")) for k, step in enumerate(steps, 1)),
    )


def _step(where: str, data: object, problem: object) -> LessonStep:
    known = "question", "button", "problem", "set", "notice", "then"
    keys = {"button": "Show me", "then": "", "problem": problem, "set": {}}
    keys |= with_known_keys(where, data, known)
    if not isinstance(keys["set"], Mapping) or "problem" in keys["set"]:
        raise unexpected(f"{where}, set", keys["set"], "controls such as { lambda = 0.5 }")
    given = dict(keys["set"])
    if isinstance(given.get("parameter"), Mapping):  # This is how TOML reads `parameter.K = 3`.
        given |= {f"parameter.{name}": value for name, value in given.pop("parameter").items()}
    settings = {name: _setting(f"{where}, {name}", value) for name, value in given.items()}
    if keys["problem"] is not None:
        name = _text(where, keys, "problem").lower()
        try:
            example_text(name)
        except ProblemError as error:
            hint = "For your own, leave `problem` out, and give it to the command as PROBLEM."
            raise ProblemError(f"{where}: {error} {hint}") from None
        settings = {"problem": name} | settings
    texts = {key: _text(where, keys, key) for key in ("question", "button", "notice", "then")}
    return LessonStep(**texts, settings=settings)


def _setting(where: str, value: object) -> str:
    if not isinstance(value, str | int | float):
        raise unexpected(where, value, 'a number, true or false, or text such as "1/3"')
    return str(value)


def _text(where: str, keys: Mapping[str, Any], key: str) -> str:
    if key not in keys:
        raise ProblemError(f"{where}: `{key}` is missing.")
    if not isinstance(keys[key], str) or len(keys[key]) > _LONGEST_TEXT:
        raise unexpected(
            f"{where}, {key}", keys[key], f"text of up to {_LONGEST_TEXT:,} characters"
        )
    if not keys[key].strip() and key not in ("summary", "then"):
        raise ProblemError(f"{where}: `{key}` is empty.")
    return " ".join(keys[key].split())
