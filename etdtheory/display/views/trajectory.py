"""A sampled trajectory, a learner's replay of one, and least-squares estimates from several."""

from etdtheory.answer import NO, UNDECIDED
from etdtheory.comparison.fit import Fit
from etdtheory.display.document import Document, Headline, Matrix, Paragraph, Table
from etdtheory.display.views.runs import named, phrases
from etdtheory.formatting import count, decimal, shortened, vector
from etdtheory.simulator import LeastSquares, Path, Trajectory

_MOST_ROWS = 12
_MOST_SHOWN = 8
_SYMBOLS = {"theta": "θ*", "C": "C", "b": "b"}


def describe(result: Trajectory | Path | LeastSquares) -> Document:
    if isinstance(result, Trajectory):
        return _sampled(result)
    return _replayed(result) if isinstance(result, Path) else _least_squares(result)


def _sampled(data: Trajectory) -> Document:
    problem, steps = data.problem, len(data.actions)
    shown, more = shortened(range(steps), _MOST_ROWS)
    rows = [
        [
            str(t),
            problem.states[data.states[t]],
            problem.actions[data.actions[t]],
            "the episode ends" if data.terminated[t] else problem.states[data.states[t + 1]],
            *(decimal(values[t]) for values in (data.rewards, data.ratios, data.discounts)),
        ]
        for t in shown
    ]
    header = ["t", "state", "action", "next state", "reward", "ratio ρ", "next γ"]
    return [
        Headline(named(problem, f"{count(steps, 'step')} of the behavior policy.")),
        Table(rows, header, right=(0, 4, 5, 6)),
        *([Paragraph(f"… and {count(more, 'more step')}.", "quiet")] if more else []),
    ]


def _replayed(path: Path) -> Document:
    def row(t: int) -> list[str]:
        traces = decimal(path.F[t]), decimal(path.M[t]), vector(path.e[t], 4, 4)
        return [str(t), path.problem.states[path.states[t]], *traces, vector(path.theta[t], 4, 4)]

    steps = len(path.states) - 1
    rows = [row(t) for t in range(min(steps + 1, _MOST_ROWS))]
    if steps >= _MOST_ROWS:
        rows[-2:] = [["…"] + [""] * 5, row(steps)]
    headline = named(path.problem, f"{count(steps, 'step')} replayed")
    return [
        Headline(f"{headline}; the run diverged.", "bad")
        if path.diverged
        else Headline(f"{headline}."),
        Paragraph(", ".join(filter(None, phrases(path.settings))) + "."),
        Table(rows, ["t", "state", "F", "M", "e", "θ"], right=(0, 2, 3)),
    ]


def _least_squares(fit: LeastSquares) -> Document:
    settings, problem = fit.settings, fit.problem
    if fit.theta is None:
        return [Headline(named(problem, "a trace overflowed, so there is no estimate."), "bad")]
    runs = count(settings.runs, "reweighted run" if fit.reweighted else "run")
    source = f"{runs} of {count(settings.steps, 'step')} of {settings.label}"
    if fit.variant.truncate:
        source += f", with the trace truncated at K = {decimal(fit.variant.K)}"
    error = (
        "" if fit.theta_error is None else f" Its standard errors: {vector(fit.theta_error, 2)}."
    )
    headline = named(problem, f"least squares estimates θ as {vector(fit.theta, 4)}")
    unsettled = isinstance(fit, Fit) and fit.is_settled is NO
    document: Document = [
        Headline(f"{headline}, but has not settled.", "unsure")
        if unsettled
        else Headline(f"{headline}."),
        Paragraph(f"From {source}, seed {settings.seed}.{error}"),
        *(_doubts(fit) if isinstance(fit, Fit) else []),
    ]
    if len(fit.b) <= _MOST_SHOWN:
        document += [
            Matrix("C", [[decimal(x, 4) for x in row] for row in fit.C], "estimated"),
            Matrix("b", [[decimal(x, 4)] for x in fit.b], "estimated"),
        ]
    return document + [Paragraph(note, "quiet") for note in problem.notes]


def _doubts(fit: Fit) -> Document:
    said = []
    if fit.misses:
        each = (f"{_SYMBOLS[name]} by {decimal(miss, 2)}" for name, miss in fit.misses.items())
        said.append(
            f"It misses the theory's {', '.join(each)}, which is more than its standard errors "
            "allow. Do not quote them."
        )
    if fit.has_heavy_tails:
        said.append("The traces have infinite variance, so standard errors mean nothing here.")
        said += ["Add reweighted=True."] * fit.can_be_reweighted
    elif fit.misses:
        said.append(
            "The usual causes are a start that is not yet forgotten (raise burn_in), states or "
            "rewards that are seldom met (raise steps), and nearly dependent features."
        )
    elif fit.is_settled is UNDECIDED and fit.theta_error is not None:
        text = "They show only the noise of what the runs met, and could not be checked."
        return [Paragraph(text, "quiet")]
    return [Paragraph(" ".join(said), "unsure")] if said else []
