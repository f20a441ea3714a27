"""A comparison of algorithms, in words."""

from math import inf

from etdtheory.comparison.compare import Best, Comparison, Score
from etdtheory.comparison.compare.results import GROWTH
from etdtheory.display.document import Cell, Document, Headline, Paragraph, Table, Text
from etdtheory.display.views.runs import UNCOVERED, named
from etdtheory.formatting import count, decimal, estimate, listed, percent, valued

_FEATURES = {
    "fixed": "",
    "given": "Each run has its own features, and the fresh runs use the same matrices again.",
    "drawn": "Each run, first or fresh, has its own draw of features.",
}


def describe(study: Comparison) -> Document:
    ranked = sorted(study.best, key=lambda each: each.area)
    size = f"{count(study.runs, 'run')} of {count(study.steps, 'step')}"
    ball = ""
    if study.radius is not None:
        ball = (
            f" All but a learner of your own keep θ within {decimal(study.radius)} of the origin, "
            "whether or not θ* lies there."
        )
    header = ["algorithm", "λ", "α", "area", "final", "at θ*"]
    return [
        _headline(study),
        Paragraph(
            f"The best of {count(len(study.table), 'setting')}, each tried on the same {size} "
            f"(seed {study.seed}), and then measured again on fresh runs.{ball}"
        ),
        Table([_figures(study, each) for each in ranked], header, right=range(1, 6)),
        Table(
            [_standing(study, each) for each in ranked],
            ["algorithm", "area above the leader's", "settings that diverged"],
            right=(1, 2),
        ),
        *(Paragraph(text, "unsure") for text in _warnings(study, ranked)),
        Paragraph(" ".join(filter(None, _notes(study))), "quiet"),
    ]


def setting(row: Score) -> str:
    """ "λ = 0.9, α = 0.01"."""
    rate = [] if row.lambda_ is None else [named_lambda(row.lambda_)]
    return ", ".join([*rate, f"α = {_stepsize(row)}"])


def named_lambda(rate: float | list[float]) -> str:
    return valued("λ", rate if isinstance(rate, list) else decimal(rate))


def _stepsize(row: Score) -> str:
    return row.stepsize if isinstance(row.stepsize, str) else decimal(row.stepsize)


def _headline(study: Comparison) -> Headline:
    budget = f"with {count(study.steps, 'step')}"
    if (leader := study.leader) is None:
        sentence = f"{budget}, every setting that was tried diverged."
        if any(each.relapsed for each in study.best):
            sentence = f"{budget}, the chosen settings diverged on fresh runs."
        return Headline(named(study.problem, sentence), "bad")
    if leader.area >= study.start_error * (1 - 1e-12):  # A θ that never moved may round lower.
        sentence = (
            f"{budget}, none of the chosen settings does better on fresh runs than to leave θ₀ as "
            f"it is, whose error is {decimal(study.start_error, 3)}."
        )
        return Headline(named(study.problem, sentence), "bad")
    sentence = (
        f"{budget}, the least mean error is that of {leader.algorithm} with {setting(leader)}: "
        f"{decimal(leader.area, 3)}, from {decimal(study.start_error, 3)} at the start."
    )
    close = [each for each in study.best if each is not leader and not each.is_behind]
    if names := [each.algorithm for each in close if each.area <= 2 * leader.area]:
        sentence += f" These runs cannot tell it from {listed(names)}."
    if names := [each.algorithm for each in close if each.area > 2 * leader.area]:
        sentence += (
            f" The error of {listed(names)} is over twice that, but the runs are too few or too "
            "scattered to confirm the gap."
        )
    if leader.relapsed:
        sentence += " That setting is not reliable."
    return Headline(
        named(study.problem, sentence), "unsure" if close or leader.relapsed else "good"
    )


def _figures(study: Comparison, best: Best) -> list[Cell]:
    rate = best.lambda_
    figures: list[Cell] = [
        estimate(best.area, best.area_standard_error),
        estimate(best.final, best.final_standard_error),
    ]
    if best.diverged:
        figures = [Text("diverged", "bad"), Text(f"in {best.diverged:,} of {study.runs:,}", "bad")]
    return [
        best.algorithm,
        "" if rate is None else "by state" if isinstance(rate, list) else decimal(rate),
        _stepsize(best),
        *figures,
        "" if best.solution_error is None else decimal(_rounded(study, best.solution_error), 3),
    ]


def _rounded(study: Comparison, error: float) -> float:
    """An exact fit shows as 0, and not as what floats leave of it."""
    return error if error > 1e-13 * study.start_error else 0.0


def _standing(study: Comparison, best: Best) -> list[Cell]:
    gap = "" if best.gap is None else decimal(best.gap, 2)
    if best is study.leader:
        gap = "leads"
    elif best.gap_interval is not None:
        gap += f" ({' to '.join(decimal(end, 2) for end in best.gap_interval)})"
    rows = [row for row in study.table if row.entry == best.entry]
    return [best.algorithm, gap, f"{sum(row.diverged > 0 for row in rows):,} of {len(rows):,}"]


def _warnings(study: Comparison, ranked: list[Best]) -> list[str]:
    warnings = []
    for edge, beyond in ("smallest", "smaller"), ("largest", "larger"):
        if names := [each.algorithm for each in ranked if each.edge == edge and not each.diverged]:
            warnings.append(
                f"For {listed(names)} the best stepsize is the {edge} that was tried, so a "
                f"{beyond} one may do better."
            )
    if names := [each.algorithm for each in ranked if each.first_area == inf]:
        warnings.append(f"Every setting of {listed(names)} diverged. Smaller stepsizes may hold.")
    if names := [each.algorithm for each in ranked if each.infinite_variance]:
        warnings.append(
            f"The traces of {listed(names)} have infinite variance at the λ shown, so a few runs "
            "can understate both the error and its ±. `etdtheory noise` gives remedies."
        )
    for each in ranked:
        if each.relapsed:
            then = "diverged" if each.diverged else f"had {decimal(each.area, 3)}"
            warnings.append(
                f"The best setting of {each.algorithm} had an area of "
                f"{decimal(each.first_area, 3)} in the first runs, but {then} in fresh ones. A "
                "smaller stepsize is safer, and more runs would choose better."
            )
        if each.unstable:
            share = f" for {percent(each.unstable)} of the features" * (each.unstable < 1)
            warnings.append(
                f"θ* of {each.algorithm} is not stable{share}, so longer runs need not approach it."
            )
    return warnings + [UNCOVERED] * bool(study.problem.uncovered)


def _notes(study: Comparison) -> list[str]:
    often = "every step" if study.every == 1 else f"one step in {study.every:,}"
    intervals = (
        f"Each ± is a standard error. The intervals are paired, and hold together with "
        f"{percent(study.confidence)} confidence."
    )
    diverged = (
        f"A setting has diverged if any run's error overflowed, or grew to {decimal(GROWTH, 1)} "
        "times the problem's scale."
    )
    return [
        "These are estimates of the error of Φθ, weighted by visits times interest, and measured "
        f"at {often}: area is its mean over the run, and final over the last 1%. “At θ*” is the "
        "error of the algorithm's own solution, which long runs with small steps would have.",
        intervals if study.runs > 1 else "One run gives no standard errors or intervals.",
        diverged * any(row.diverged for row in (*study.table, *study.best)),
        _FEATURES[study.features],
        *study.notes,
    ]
