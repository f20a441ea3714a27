"""What the explorer shows for one position of its controls, as HTML."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from etdtheory.answer import YES
from etdtheory.comparison.truncation.rest_point import rest_point
from etdtheory.display import hypertext
from etdtheory.display.document import Document, Heading, Headline, Paragraph
from etdtheory.display.explorer import controls
from etdtheory.display.figures import curves, style
from etdtheory.display.figures.portrait import Sampled, portrait
from etdtheory.display.report import embedded
from etdtheory.display.views import analysis as analysis_view
from etdtheory.display.views import limit as limit_view
from etdtheory.display.views import rest_point as rest_point_view
from etdtheory.errors import NoAnswer, ProblemError
from etdtheory.formatting import count, decimal
from etdtheory.problem import Problem
from etdtheory.simulator import Runs, simulate
from etdtheory.theory.analysis import Analysis, analyze
from etdtheory.theory.dynamics.limit import LimitSet

RUNS = 16
_MOST_STEPS = 200_000
_RECORDS = 200
_BUDGET = 1e7
"""Steps for the rest point of a truncated variant, few enough to follow a slider."""
# Each browser tab has a thread, and neither Matplotlib nor FLINT's precision can be shared.
ONE_AT_A_TIME = Lock()


@dataclass(frozen=True, eq=False)
class Scene:
    problem: Problem
    algorithm: str
    """One of `controls.ALGORITHMS`."""
    positions: Mapping[str, float]
    """Of `controls.sliders`."""
    rates: Mapping[str, float]
    """Those positions that have moved."""
    parameters: Mapping[str, float]
    truncate: str | None = None
    arithmetic: str = "auto"
    seed: int = 0
    beta: Any = None
    """As it was given, which holds until its slider is moved."""

    @cached_property
    def analysis(self) -> Analysis:
        problem = controls.changed(self.problem, self.rates, self.parameters)
        beta = None
        if self.algorithm == "ETD(λ,β)":
            given = self.beta is not None and "beta" not in self.rates
            beta = self.beta if given else self.positions["beta"]
        return analyze(problem, "td" if self.algorithm == "TD(λ)" else "etd", beta, self.arithmetic)

    @cached_property
    def limit(self) -> LimitSet:
        return self.analysis.limit_set(self.positions["radius"])

    @cached_property
    def runs(self) -> Runs:
        stepsize, algorithm = self.positions["stepsize"], self.analysis.algorithm
        # Runs that leave for the sphere get there long before they would have settled.
        duration = self.limit.horizon / (
            2 if self.limit.proven or self.analysis.answers.stable is YES else 8
        )
        return simulate(
            self.analysis.problem,
            algorithm=algorithm.name,
            beta=algorithm.beta,
            stepsize=stepsize,
            radius=self.limit.radius,
            truncate=self.truncate,
            K=self.positions["K"] if self.truncate else None,
            steps=int(np.clip(duration / stepsize, _RECORDS, _MOST_STEPS)),
            runs=RUNS,
            record=_RECORDS,
            seed=self.seed,
        )

    def verdicts(self) -> tuple[str, str]:
        """The first lines, which go above the figure, and the rest, which goes below."""
        with ONE_AT_A_TIME:
            try:
                headline, title, *rest = analysis_view.describe(self.analysis)
            except ProblemError as error:
                refusal: Document = [
                    Headline("These settings make no problem.", "bad"),
                    Paragraph(str(error)),
                ]
                return hypertext.render(refusal), ""
            assert isinstance(headline, Headline)
            try:
                in_ball = limit_view.headline(self.limit)
                second = in_ball.text
                # Where the ball or an instability decides the outcome, that comes first.
                if not (self.limit.solution_side == "inside" and self.limit.proven):
                    headline, second = in_ball, f"With no ball: {headline.text}"
                rest = [*limit_view.summary(self.limit), *rest]
            except (NoAnswer, ProblemError) as reason:
                second = str(reason)
            top: Document = [headline, Paragraph(second), title]
            if self.truncate and self.analysis.assumptions.hold_2_1:
                verdict, *estimate = self._truncated(self.truncate)
                contrast = Heading("Without truncation"), Paragraph(f"{headline.text} {second}")
                top, rest = [verdict, title], [*estimate, *contrast, *rest]
            return hypertext.render(top), hypertext.render(rest)

    def _truncated(self, truncate: str) -> Document:
        """The verdict on the truncated variant, and then its grounds."""
        K, radius = self.positions["K"], self.positions["radius"]
        try:
            rest = rest_point(
                self.analysis, truncate, K, radius=radius, budget=_BUDGET, seed=self.seed
            )
        except (NoAnswer, ProblemError) as reason:
            unknown = Headline("Where the truncated variant settles is not known.", "unsure")
            return [unknown, Paragraph(str(reason))]
        return [rest_point_view.headline(rest), *rest_point_view.summary(rest)]

    def picture(self) -> str:
        with ONE_AT_A_TIME:
            try:
                limit, runs = self.limit, self.runs
            except (NoAnswer, ProblemError) as reason:
                return hypertext.render([Paragraph(f"No runs: {reason}", "quiet")])
            address = embedded(_figure(limit, runs), "png")
        text = f"{count(RUNS, 'run')} of {count(int(runs.steps[-1]), 'step')}"
        text += f" at α = {decimal(self.positions['stepsize'])}."
        if runs.steps[-1] == _MOST_STEPS:
            text += " That is the most that are run here: a larger α gets further."
        if self.truncate:
            text += " The runs are truncated, and the mean ODE that is drawn is not."
        image = f'<img src="{address}" alt="The phase portrait and the runs" style="width:58rem">'
        return image + hypertext.render([Paragraph(text, "quiet")])


def _figure(limit: LimitSet, runs: Runs) -> object:
    left, right = style.panels(style.blank((9.6, 4.6)), 2)
    portrait(left, limit, [Sampled("runs", runs.theta, runs.times)])
    style.label(left, "The mean ODE in its ball, and runs")
    mean = limit.path(runs.theta[0, 0], runs.times).theta
    # Where there is no closed form, runs may rest far from θ*, which is the thing to see.
    center = limit.analysis.theta
    if limit.proven or center is None:
        distances, ode, y = limit.distance(runs.theta), limit.distance(mean), curves.DISTANCE
    else:
        distances, ode = (np.linalg.norm(theta - center, axis=-1) for theta in (runs.theta, mean))
        y = "distance from θ*"
    curves.distance_against_time(right, runs.steps, distances, ode=ode, y=y)
    style.label(right, "Distance against time")
    return left.figure
