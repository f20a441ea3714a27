"""What the explorer shows of a scene, as HTML."""

from threading import Lock

from etdtheory.comparison.illustrations.scene import MOST_STEPS, RUNS, Scene
from etdtheory.display import hypertext
from etdtheory.display.document import Document, Heading, Headline, Paragraph
from etdtheory.display.figures import curves, style
from etdtheory.display.figures.portrait import Sampled, portrait
from etdtheory.display.views import analysis, limit, rest_point
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.formatting import count, decimal

# Each browser tab has a thread, and neither Matplotlib nor FLINT's precision can be shared.
ONE_AT_A_TIME = Lock()


def verdicts(scene: Scene) -> tuple[str, str]:
    """Return the first lines, which go above the figure, and the rest, which goes below."""
    with ONE_AT_A_TIME:
        try:
            _, title, *rest = analysis.describe(scene.analysis)
        except (NoAnswer, ProblemError) as error:
            refusal = Headline("These settings make no problem.", "bad")
            return hypertext.render([refusal, Paragraph(str(error))]), ""
        headline = analysis.headline(scene.analysis)
        try:
            in_ball = limit.headline(scene.limit)
            second = in_ball.text
            # Where the ball or an instability decides the outcome, that comes first.
            if not (scene.limit.solution_side == "inside" and scene.limit.is_one_equilibrium):
                headline, second = in_ball, f"With no ball: {headline.text}"
            rest = [*limit.summary(scene.limit), *rest]
        except (NoAnswer, ProblemError) as reason:
            second = str(reason)
        top: Document = [headline, Paragraph(second), title]
        if scene.truncate and scene.analysis.assumptions.hold_2_1:
            verdict, *estimate = _truncated(scene)
            contrast = Heading("Without truncation"), Paragraph(f"{headline.text} {second}")
            top, rest = [verdict, title], [*estimate, *contrast, *rest]
        return hypertext.render(top), hypertext.render(rest)


def _truncated(scene: Scene) -> Document:
    """The verdict on the truncated variant, and then its grounds."""
    try:
        return [rest_point.headline(scene.rest_point), *rest_point.summary(scene.rest_point)]
    except (NoAnswer, ProblemError) as reason:
        unknown = Headline("Where the truncated variant settles is not known.", "unsure")
        return [unknown, Paragraph(str(reason))]


def picture(scene: Scene) -> str:
    """Return the phase portrait and the runs' distances, with a line about the runs."""
    with ONE_AT_A_TIME:
        try:
            runs = scene.runs
        except (NoAnswer, ProblemError) as reason:
            return hypertext.render([Paragraph(f"No runs: {reason}", "quiet")])
        left, right = style.panels(style.blank((9.6, 4.6)), 2)
        portrait(left, scene.limit, [Sampled("runs", runs.theta, runs.times)])
        style.label(left, "The mean ODE in its ball, and runs")
        distances, ode = scene.distances()
        y = "distance from θ*" if scene.measures_from_solution else curves.DISTANCE
        curves.distance_against_time(right, runs.steps, distances, ode=ode, y=y)
        style.label(right, "Distance against time")
        address = style.embedded(left, "png")
    steps = int(runs.steps[-1])
    text = f"{count(RUNS, 'run')} of {count(steps, 'step')} at α = {decimal(scene.stepsize)}."
    if steps == MOST_STEPS:
        text += " That is the most that are run here: a larger α gets further."
    if scene.truncate:
        text += " The runs are truncated, and the mean ODE that is drawn is not."
    image = f'<img src="{address}" alt="The phase portrait and the runs" style="width:58rem">'
    return image + hypertext.render([Paragraph(text, "quiet")])
