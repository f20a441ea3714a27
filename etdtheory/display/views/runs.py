"""Simulated runs and sweeps, in words."""

from collections.abc import Sequence
from math import inf

from etdtheory.algorithms import weights_of
from etdtheory.comparison.illustrations.sweeps import EndError, best_settings, end_errors
from etdtheory.display.document import Cell, Document, Headline, Paragraph, Table, Text
from etdtheory.formatting import count, decimal, estimate, shortened, valued, vector
from etdtheory.problem import Problem
from etdtheory.simulator import Runs, Settings, Sweep
from etdtheory.simulator.stepsize import Constant

_MOST_ROWS = 20
_ERROR = (
    "An error is the root mean square of Φθ minus the true values at the runs' end, with states "
    "weighted by visits times interest. It is blank if it overflowed."
)
_ITERATE = "An iterate is θ after a step, and the averaged iterate is its mean over a run."
UNCOVERED = (
    "The behavior policy never takes some actions that the target does, so these runs do not learn "
    "the target's values. `etdtheory check` names the actions."
)


def describe(result: Runs | Sweep) -> Document:
    results = members(result)
    if not results:
        return [Headline("A sweep with no settings.")]
    problem, first = results[0].problem, results[0].settings
    common, labels = descriptions(results)
    lost = sum(int(runs.diverged.sum()) for runs in results)
    size = f"{count(first.runs, 'run')} of {count(first.steps, 'step')}"
    if len(results) > 1:
        size += f" for each of {len(results):,} settings"
    outcome = f"{lost:,} diverged" if lost else "none overflowed"
    document: Document = [
        Headline(named(problem, f"{size}; {outcome}."), "bad" if lost else "plain"),
        Paragraph(f"Settings: {', '.join([*common, f'seed {first.seed}'])}."),
    ]
    if len(results) > 1:
        document += _by_setting(results, labels)
    elif not results[0].diverged.all():
        document.append(_by_feature(results[0]))
    document += [Paragraph(text, "unsure") for text in _warnings(results, labels)]
    has_means = lost < first.runs * len(results)
    notes = [_ITERATE] * has_means
    if first.runs > 1 and has_means:
        notes.append("These are estimates: means over the runs, ± one standard error.")
    if len(results) > 1:
        notes.append("All settings saw the same trajectories.")
    notes += _on_episodes(results[0])
    if first.burn_in:
        notes.append(f"Averages leave out the first {count(first.burn_in, 'iterate')}.")
    for stepsize in dict.fromkeys(runs.settings.stepsize for runs in results):
        if not isinstance(stepsize, Constant):
            verdict = stepsize.assumption
            meets = "meets" if verdict.holds else "does not meet"
            notes.append(f"{stepsize} {meets} Assumption 3.1: {verdict.reason}.")
    if notes := [*notes[:_MOST_ROWS], *problem.notes, *_ignored(results)]:
        document.append(Paragraph(" ".join(notes), "quiet"))
    return document


def named(problem: Problem, sentence: str) -> str:
    """A first line that starts with the problem's name, if it has one."""
    return f"{problem.name}: {sentence}" if problem.name else sentence[:1].upper() + sentence[1:]


def members(result: Runs | Sweep) -> Sequence[Runs]:
    return [result] if isinstance(result, Runs) else result


def phrases(settings: Settings) -> list[str]:
    """A phrase for each thing that a sweep can vary, empty where there is nothing to say."""
    stepsize = settings.stepsize
    return [
        settings.algorithm.full_label,
        "" if settings.lambda_ is None else valued("λ", settings.lambda_),
        f"{settings.truncate} {'scaled' if settings.psi == 'scale' else 'clipped'}"
        if settings.truncate
        else "",
        f"K = {decimal(settings.K)}" if settings.truncate else "",
        f"perturbation {decimal(settings.perturbation)}" if settings.perturbation else "",
        "unconstrained" if settings.radius is None else f"radius {decimal(settings.radius)}",
        f"α = {decimal(stepsize) if isinstance(stepsize, Constant) else stepsize}",
    ]


def descriptions(
    results: Sequence[Runs], with_stepsize: bool = True
) -> tuple[list[str], list[str]]:
    """The phrases that all the settings share, and a label for each from the rest."""
    rows = [phrases(runs.settings)[: None if with_stepsize else -1] for runs in results]
    varies = [len(set(column)) > 1 for column in zip(*rows, strict=True)]
    common = [text for text, apart in zip(rows[0], varies, strict=True) if text and not apart]
    own = [
        [text for text, apart in zip(row, varies, strict=True) if text and apart] for row in rows
    ]
    return common, [", ".join(texts) or ("plain" if any(varies) else rows[0][0]) for texts in own]


def _ignored(results: Sequence[Runs]) -> list[str]:
    """What the algorithms ignore of the problem. Only λ and the algorithm can change that."""
    kinds = {tuple(phrases(runs.settings)[:2]): runs for runs in results}
    weights = (weights_of(runs.problem, runs.settings.algorithm) for runs in kinds.values())
    return list(dict.fromkeys(note for each in weights for note in each.notes))


def _on_episodes(runs: Runs) -> list[str]:
    if runs.episodes is None:
        return [
            "These runs are from a file in format 1, where the restart after each episode counts "
            "as a step. New runs count only the environment's transitions."
        ]
    if runs.problem.end is None:
        return []
    mean = f"{runs.episodes.mean():,.1f}".removesuffix(".0")
    return [f"Steps are the environment's transitions. Episodes finished per run: {mean}."]


def _by_feature(runs: Runs) -> Table:
    n = runs.problem.n_features
    shown, more = shortened(range(n), _MOST_ROWS // 2)
    estimates = runs.estimate(runs.final), runs.estimate(runs.average)
    rows = [
        [
            f"θ[{j}]",
            *(estimate(mean[j], None if error is None else error[j]) for mean, error in estimates),  # type: ignore[index]
        ]
        for j in shown
    ]
    rows += [[f"… {more:,} more", "", ""]] if more else []
    return Table(rows, ["", "last iterate", "averaged iterate"], right=(1, 2))


def _by_setting(results: Sequence[Runs], labels: Sequence[str]) -> Document:
    errors = end_errors(results)
    if errors and is_large(results):
        return _summary(results, labels, errors)
    rows = []
    for k, runs in enumerate(results[:_MOST_ROWS]):
        mean, error = runs.estimate(runs.average)
        largest = "" if error is None else decimal(error.max(), 2)
        own = [_error(errors[k][0])] if errors else []
        rows.append([labels[k], vector(mean, 4, 4), largest, *own, _lost(runs)])
    header = ["setting", "averaged iterate", "± at most", *["error"] * bool(errors), "diverged"]
    table = Table(_cut(rows, len(results)), header, right=range(2, len(header)))
    return [table, Paragraph(_ERROR, "quiet")] if errors else [table]


def _summary(
    results: Sequence[Runs], labels: Sequence[str], errors: Sequence[tuple[EndError, EndError]]
) -> Document:
    best = best_settings(results, errors)
    rows = [[labels[k], *map(_error, errors[k]), _lost(results[k])] for k in best[:_MOST_ROWS]]
    header = ["setting", "error of the average", "of the last iterate", "diverged"]
    which = "The best stepsize for each choice of the other settings"
    sentences = [
        f"{which if len(best) < len(results) else 'The settings'}, by the error of the average.",
        "--save and --json give all the settings.",
    ]
    if lost := sum(bool(runs.diverged.any()) for runs in results):
        sentences.insert(1, f"Runs diverged in {count(lost, 'setting')}.")
    table = Table(_cut(rows, len(best)), header, right=(1, 2, 3))
    return [Paragraph(" ".join(sentences)), table, Paragraph(_ERROR, "quiet")]


def _error(error: EndError) -> str:
    return "" if error.mean == inf else estimate(*error)


def _lost(runs: Runs) -> Cell:
    return Text(f"{lost:,}", "bad") if (lost := int(runs.diverged.sum())) else "0"


def _cut(rows: list[list[Cell]], in_all: int) -> list[list[Cell]]:
    """The first rows, and one that counts the rest."""
    shown, more = shortened(range(in_all), _MOST_ROWS)
    rest: list[Cell] = [f"… {more:,} more", *[""] * (len(rows[0]) - 1)]
    return rows[: len(shown)] + [rest] * bool(more)


def is_large(results: Sequence[Runs]) -> bool:
    """Whether a table or a figure has to summarise."""
    return len(results) > _MOST_ROWS


def _warnings(results: Sequence[Runs], labels: Sequence[str]) -> list[str]:
    problem, warnings = results[0].problem, []
    if any(runs.diverged.any() for runs in results):
        partly = any(0 < runs.diverged.sum() < len(runs.diverged) for runs in results)
        has_ball = not any(runs.settings.algorithm.gradient for runs in results)
        warnings.append(
            "A run diverges when its numbers overflow. "
            + "The means leave such runs out, and so describe only the survivors. " * partly
            + f"A {'radius or a ' * has_ball}smaller stepsize can prevent it."
        )
    growing = [
        label for runs, label in zip(results, labels, strict=True) if runs.has_grown_enormous
    ]
    if growing:
        which = f" ({'; '.join(growing[:4])}{'; …' * (len(growing) > 4)})" * (len(results) > 1)
        warnings.append(f"Some runs have grown enormous{which}, and are probably diverging.")
    if problem.uncovered:
        warnings.append(UNCOVERED)
    return warnings
