"""What one explorer offers, and the single HTML page that shows it."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from etdtheory.algorithms import read_algorithm
from etdtheory.display.explorer.control import Settings
from etdtheory.display.explorer.frame import Frame
from etdtheory.display.explorer.lesson import Lesson, LessonStep
from etdtheory.display.explorer.position import Controls, Position
from etdtheory.display.explorer.recipe import Origin
from etdtheory.errors import ProblemError
from etdtheory.problem import Problem, example_text, parse
from etdtheory.problem.messages import nearest, shown


@dataclass(frozen=True, eq=False)
class Explorer:
    """The built-in problems, any lessons, and the problem that the command was given, if any."""

    own: tuple[Origin, Controls] | None = None
    lessons: tuple[Lesson, ...] = ()
    listed: Mapping[str, str] = field(default_factory=dict)
    """The problems that the first page lists beside the lessons, each with its description."""

    def frame(self, settings: Settings) -> Frame:
        """Raises `ProblemError` if the settings name no problem that is on offer."""
        name = settings.get("problem")
        if name is None and self.own is not None:
            return Frame(self.own[0], Position(self.own[1], settings))
        name = (name or "").lower()
        return Frame(Origin(name), Position(_built_in(name), settings), name)

    def with_lesson(self, lesson: Lesson) -> "Explorer":
        """Check that every step sets controls that apply, to values that they can take."""
        steps = []
        for number, step in enumerate(lesson.steps, 1):
            try:
                steps.append(self._checked(step))
            except ProblemError as error:
                raise ProblemError(f"{lesson.name}: step {number}: {error}") from None
        return replace(self, lessons=(*self.lessons, replace(lesson, steps=tuple(steps))))

    def _checked(self, step: LessonStep) -> LessonStep:
        frame = self.frame(step.settings)
        _ = frame.position.scene.analysis
        for name in step.settings.keys() - frame.settings.keys():
            hint = nearest(name, frame.position.controls)
            raise ProblemError(f"no control {shown(name)} applies there. {hint}")
        return replace(step, settings=frame.settings)

    def page(self, exported: Mapping[str, Any] | None = None) -> str:
        """With `exported` frames it stands alone, and otherwise it asks the server for them."""
        data = {
            "hasOwnProblem": self.own is not None,
            "lessons": [asdict(lesson) for lesson in self.lessons],
            "problems": list(self.listed.items()),
            "exported": exported,
        }
        folder = files(__package__)
        source, css, script = (
            (folder / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
        )
        digest = b64encode(sha256(script.encode()).digest()).decode()
        template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
        return template.render(data=data, css=css, script=script, digest=digest)


@cache
def _built_in(name: str) -> Controls:
    # `load` would prefer a file of that name, and an address must never open one.
    return Controls(Problem.from_keys(parse(example_text(name), ".toml")), read_algorithm("etd"))
