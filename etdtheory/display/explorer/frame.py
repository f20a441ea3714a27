"""All that the page shows at one position of the controls, as plain data."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from etdtheory.comparison.illustrations.scene_runs import SceneRuns, run_scene
from etdtheory.display import hypertext
from etdtheory.display.characters import visible
from etdtheory.display.document import Headline, Text
from etdtheory.display.explorer import picture, words
from etdtheory.display.explorer.control import OFF, Control
from etdtheory.display.explorer.position import Position
from etdtheory.display.explorer.recipe import Origin, Recipe
from etdtheory.display.figures import style
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.result import Progress

Outcome = SceneRuns | str | None
"""The runs, or why there are none. It is None until they have been tried."""


@dataclass(frozen=True, eq=False)
class Frame:
    origin: Origin
    position: Position
    problem: str | None = None
    """The name of a built-in problem, unless it is the one that the command was given."""

    def prepare(self) -> None:
        """Compute the theory, so that `run` can go on in another thread."""
        with suppress(NoAnswer, ProblemError):
            _ = self.position.scene.why_no_path

    def run(self, progress: Progress | None = None) -> Outcome:
        try:
            return run_scene(self.position.scene, progress)
        except (NoAnswer, ProblemError) as reason:
            return str(reason)

    @property
    def settings(self) -> dict[str, str]:
        return ({"problem": self.problem} if self.problem else {}) | self.position.settings

    def caption(self, outcome: Outcome) -> str:
        """The problem, and the value of every control that is in use."""
        parts = [self.position.start.problem.name or "Your problem"]
        parts += filter(None, map(_named, self.position.controls.values()))
        if isinstance(outcome, SceneRuns):
            parts.append(f"{words.size_of_runs(outcome)}, seed {outcome.scene.seed}")
        return visible(" · ".join(parts))

    def figure(self, outcome: Outcome, kind: str = "svg", captioned: bool = False) -> bytes:
        made = outcome if isinstance(outcome, SceneRuns) else None
        caption = self.caption(outcome) if captioned else ""
        return style.render(picture.draw(self.position.scene, made, caption), kind)

    def data(self, outcome: Outcome) -> dict[str, Any]:
        """Only `details` is HTML, and `figure` is shown as an image. The rest is text."""
        data = {
            "settings": self.settings,
            "controls": [each.to_data() for each in self.position.controls.values()],
            "caption": self.caption(outcome),
            "final": outcome is not None,
        }
        try:
            return data | self._answers(outcome)
        except (NoAnswer, ProblemError) as error:
            refusal = Headline("These settings cannot be used.", "bad")
            return data | {
                "headline": asdict(refusal),
                "second": hypertext.as_text(str(error)),
                "final": True,
            }

    def _answers(self, outcome: Outcome) -> dict[str, Any]:
        scene = self.position.scene
        made = outcome if isinstance(outcome, SceneRuns) else None
        headline, second = words.verdict(scene, made, is_final=outcome is not None)
        data = {
            "headline": asdict(headline),
            "second": hypertext.as_text(second),
            "facts": list(map(asdict, words.facts(scene))),
            "details": hypertext.render(words.details(scene, made)),
        }
        if not scene.why_no_path:
            data |= {"figure": self.figure(outcome).decode(), "runs": asdict(_about(outcome))}
        if outcome is not None:
            recipe = Recipe(self.origin, self.position, made.runs.settings.steps if made else None)
            data |= {"shell": recipe.shell(), "python": recipe.python()}
        return data


def _about(outcome: Outcome) -> Text:
    if isinstance(outcome, SceneRuns):
        return words.about_runs(outcome)
    if outcome is None:
        return Text("The runs are being made…", "quiet")
    return Text(f"No runs: {hypertext.as_text(outcome)}", "unsure")


def _named(control: Control) -> str | None:
    if control.error or (control.is_off and control.stops):
        return None
    if control.name == "truncate":
        return None if control.value == OFF else f"truncated {control.value}"
    if control.choices:
        return dict(control.choices)[control.value]
    if control.stops:
        return f"{control.label} = {control.value}"
    return f"{'no ' * control.is_off}{control.label}"
