"""What the explorer says of a scene: the verdict, the numbers behind it, and how the runs went."""

from dataclasses import dataclass, replace

import numpy as np

from etdtheory.answer import NO, YES
from etdtheory.comparison.doubts import Cause
from etdtheory.comparison.illustrations.scene import RUNS, GradientScene, Scene
from etdtheory.comparison.illustrations.scene_runs import SceneRuns
from etdtheory.display.document import Document, Headline, Paragraph, Text, Tone, answer
from etdtheory.display.views import analysis as analysis_view
from etdtheory.display.views import gradient as gradient_view
from etdtheory.display.views import limit as limit_view
from etdtheory.display.views import rest_point as rest_view
from etdtheory.display.views.context import entries, on_span
from etdtheory.errors import NoAnswer
from etdtheory.formatting import count, decimal, numbers, rounded_down, vector
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.gradient.analysis import GradientAnalysis

_LARGEST_MATRIX, _LONGEST_VECTOR = 3, 8
_TRUNCATED = "The runs are truncated, so they need not follow the mean path shown, and their own "
_APART = {
    Cause.NO_LIMIT: _TRUNCATED + "comes to no rest",
    Cause.UNCERTAIN_LIMIT: _TRUNCATED + "could not be estimated",
    Cause.DIVERGED: "Some runs overflowed, as α is too large or the mean path itself grows",
    Cause.HEAVY_TAILS: "The runs leave {path} because the traces have infinite variance: the mean "
    "rests on rare, huge updates, which runs either miss or are thrown by",
    Cause.UNKNOWN_TAILS: "The runs leave {path}, perhaps because the traces have infinite "
    "variance, which could not be decided",
    Cause.LONG_MEMORY: "The runs leave {path} because they are short beside the memory of the "
    "traces, and a smaller α makes them longer",
    Cause.SLOW_MIXING: "The runs leave {path} because they are too short to see the whole chain",
    Cause.OTHER_REST_POINTS: "The runs leave {path} because it is not drawn to one stable point, "
    "so that noise grows or takes them to another",
    Cause.NOISE: "The runs leave {path} because single updates are large at this α, and a smaller "
    "α keeps them nearer",
    None: "The runs follow {path} to within about {gap}, and a smaller α would keep them nearer",
}


@dataclass(frozen=True)
class Fact:
    """One of the few numbers that explain a verdict."""

    name: str
    value: str
    note: str = ""
    tone: Tone = "plain"
    matrix: list[list[str]] | None = None


def verdict(scene: Scene, made: SceneRuns | None, is_final: bool) -> tuple[Headline, str]:
    """The first line, which is about the picture, and a second that sets it in context."""
    if isinstance(scene, GradientScene):
        no_ball = "It moves a second vector h beside θ, and has no ball."
        return gradient_view.headline(scene.gradient), scene.why_no_path or no_ball
    free = analysis_view.headline(scene.analysis)
    if scene.why_no_path:
        return free, scene.why_no_path
    limit = scene.limit
    in_ball = limit_view.headline(limit)
    if scene.truncate:
        return _truncated(made, is_final), f"Without truncation: {in_ball.text}"
    if limit.solution_side == "inside" and limit.is_one_equilibrium:
        return free, in_ball.text
    # Where the ball or an instability decides the outcome, that comes first.
    if scene.analysis.answers.stable_on_span is NO:
        trouble = f"{analysis_view.instability(scene.analysis)}."
        return Headline(trouble, "bad"), in_ball.text.removeprefix(trouble).strip()
    return in_ball, f"With no ball: {free.text}"


def _truncated(made: SceneRuns | None, is_final: bool) -> Headline:
    if made is not None and made.rest is not None:
        return rest_view.headline(made.rest)
    if is_final:
        return Headline("Where the truncated variant settles is not known.", "unsure")
    return Headline("Finding where the truncated variant settles…", "quiet")


def about_runs(made: SceneRuns) -> Text:
    """One sentence on whether the runs follow the theory, and if not, why."""
    path = "truncation's own mean path (dashed)" if made.scene.truncate else "the mean path"
    text = _APART[made.why_apart].format(path=path, gap=decimal(made.gap, 2))
    if made.gap == 0:
        text = f"The median run stays exactly on {path}"
    if made.stop_early:
        early = f"stop at {count(made.runs.settings.steps, 'step')}, before it has settled"
        if made.why_apart is None:
            text = f"The runs follow {path}, but {early}: a larger α gets further"
        else:
            text += f"; they also {early}"
    parted = made.why_apart or made.stop_early or made.scene.truncate
    return Text(f"{text}.", "unsure" if parted else "plain")


def size_of_runs(made: SceneRuns) -> str:
    return f"{count(RUNS, 'run')} of {count(made.runs.settings.steps, 'step')}"


def details(scene: Scene, made: SceneRuns | None) -> Document:
    """All that `limit` and `check` would add."""
    if isinstance(scene, GradientScene):
        return gradient_view.describe(scene.gradient)[1:]
    _, title, *rest = analysis_view.describe(scene.analysis)
    try:
        rest = [*limit_view.summary(scene.limit), *rest]
    except NoAnswer as reason:
        rest = [Paragraph(str(reason)), *rest]
    return [title, *(rest_view.summary(made.rest) if made and made.rest else ()), *rest]


def facts(scene: Scene) -> list[Fact]:
    analysis = scene.analysis
    if analysis.C is None:
        return []
    word = scene.algorithm.weight_word
    m, theta = (entries(analysis, analysis.array(name)) for name in ("emphasis", "theta"))
    # The state that episodes restart through is none of the user's.
    found = [_pull(analysis), Fact(f"{word} m", _short(m[: scene.problem.end], room=40))]
    many = "the shortest of many" * (analysis.answers.full_rank is NO)
    found += [] if theta is None else [Fact("θ*", _short(theta, room=24), many)]
    found += [] if analysis.traces is None else [_variance(analysis)]
    if isinstance(scene, GradientScene):
        found[0] = _coupled(scene.gradient, found[0])
    if scene.truncate:
        found = [replace(x, name=f"untruncated {x.name.removeprefix(word).strip()}") for x in found]
    return found


def _short(values: np.ndarray, room: int) -> str:
    """Fractions if they fit in so many characters, and otherwise decimals."""
    exact = vector(values, 4, _LONGEST_VECTOR)
    return exact if len(exact) <= room else vector(list(map(float, values)), 3, _LONGEST_VECTOR)


def _pull(analysis: Analysis) -> Fact:
    C, stable = entries(analysis, analysis.array("C")), analysis.answers.stable_on_span
    sign, where = analysis_view.SIGNS[analysis.definiteness], on_span(analysis)
    note = analysis_view.STABILITY[stable] + where
    if analysis.answers.definite_on_span is YES:
        sign = f"negative definite{where}"
        note += "" if analysis.c is None else f", with c ≥ {rounded_down(analysis.c, 3)}"
    elif analysis.growth_rate is not None:
        note += f": it grows at a rate of about {decimal(analysis.growth_rate, 3)}"
    note += ". W is the span of the features where m > 0" * bool(where)
    tone = answer(stable).tone
    if len(C) == 1:
        return Fact("C", vector(C, 4), analysis_view.STABILITY[stable], tone)
    small = len(C) <= _LARGEST_MATRIX
    return Fact("C", sign, note, tone, [numbers(row, 3) for row in analysis.C] if small else None)


def _coupled(found: GradientAnalysis, pull: Fact) -> Fact:
    """A gradient method's stability is that of A, and may differ from that of TD(λ)'s C."""
    stable = found.answers.stable_on_span
    value = analysis_view.STABILITY[stable] + on_span(found.td)
    C = f"C = {pull.value}" if found.problem.n_features == 1 else "C"
    own = analysis_view.STABILITY[found.td.answers.stable_on_span]
    return Fact("A, which moves (θ, h)", value, f"TD(λ)'s {C} is {own}", answer(stable).tone)


def _variance(analysis: Analysis) -> Fact:
    assert analysis.traces is not None
    finite, name = analysis.traces.eligibility.has_finite_variance, "trace variance"
    if finite is YES:
        return Fact(name, "finite", tone="good")
    if finite is NO:
        return Fact(name, "infinite", tone="bad")
    return Fact(name, "undecided", tone="unsure")
