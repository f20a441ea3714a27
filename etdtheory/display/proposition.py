"""An analysis as a short proposition in LaTeX. It states only what was proven."""

import textwrap

from etdtheory import __version__
from etdtheory.answer import NO, YES
from etdtheory.display.latex import escape, formula, whole_file
from etdtheory.display.views.context import entries
from etdtheory.formatting import (
    count,
    decimal,
    exact_text,
    is_short,
    number,
    numbers,
    rounded_down,
    rounded_up,
)
from etdtheory.theory.analysis import Analysis
from etdtheory.theory.thresholds.guarantees import Guarantees

_MOST_ENTRIES = 8


def proposition(analysis: Analysis, ball: Guarantees | None = None) -> str:
    """A whole document. Its `proposition` environment can be pasted wherever there is amsmath."""
    claims = [_setting(analysis), *_assumptions(analysis)]
    if analysis.assumptions.hold_2_1 and analysis.solution is not None:
        claims += [*_sign(analysis), *_solution(analysis), *_radii(analysis), *_given(ball)]
    lines = [r"\begin{proposition}", *map(_filled, claims), r"\end{proposition}"]
    return whole_file("\n".join(lines), _filled(_grounds(analysis)))


def _filled(sentence: str) -> str:
    return textwrap.fill(sentence, 96, break_long_words=False, break_on_hyphens=False)


def _setting(analysis: Analysis) -> str:
    problem = analysis.problem
    name = f"the problem ``{escape(problem.name)}''" if problem.name else "the problem"
    states = count(problem.n_without_end, "state")
    facts = [states, count(problem.n_features, "feature")]
    for key, rate in ("gamma", problem.gamma), ("lambda", analysis.weights.lambda_):
        letter, own = f"\\{key}", rate[: problem.end]
        if own.classes().any():
            facts += [f"a state-dependent ${letter}$"]
        elif key not in problem.parameters:
            facts += [f"${letter} {_equals(own[0].exact()[0])}$"]
    for key, each in problem.parameters.items():
        symbol = f"\\{key}" if key in ("gamma", "lambda") else formula(key)
        facts += [f"${symbol} {_equals(each.value)}$"]
    listed = f"{', '.join(facts[:-1])} and {facts[-1]}"
    return f"Consider {escape(analysis.algorithm.full_label)} on {name}, with {listed}."


def _equals(value: object) -> str:
    """In running text a fraction reads best with a slash."""
    return f"= {number(value)}" if is_short(value) else rf"\approx {formula(decimal(value, 12))}"


def _assumptions(analysis: Analysis) -> list[str]:
    found, source = analysis.assumptions, "of Yu (arXiv:1511.07471)"
    if found.hold:
        return [f"Assumptions 2.1 and 2.2 {source} hold."]
    if not found.hold_2_1:
        failed = [escape(part.reason or "") for part in found.parts_of_2_1 if part.answer is NO]
        return [f"Assumption 2.1 {source} {'fails' if failed else 'was not decided'}.", *failed]
    if analysis.off_span is None:
        return [f"Assumption 2.1 {source} holds. Assumption 2.2 was not decided."]
    n, missing = analysis.off_span.shape
    return [
        f"Assumption 2.1 {source} holds, and Assumption 2.2 fails: the features of the "
        f"{analysis.algorithm.weighted_word} states span a subspace $W$ of dimension {n - missing}."
    ]


def _sign(analysis: Analysis) -> list[str]:
    answers, whole = analysis.answers, analysis.answers.full_rank is YES
    subject, where = r"The matrix $C$ of the mean update $C\theta + b$", "" if whole else " on $W$"
    if not len(analysis.span):
        return [f"{subject} is 0."]
    if answers.definite_on_span is YES:
        if analysis.c is None:
            return [f"{subject} is negative definite{where}."]
        c = formula(rounded_down(analysis.c))
        best = r"the largest $c$ with $\theta^\top C\theta \le -c\,|\theta|^2$"
        return [f"{subject} is negative definite{where}, and {best} is at least ${c}$."]
    if answers.stable_on_span is YES:
        but = ", but not negative definite" * (whole and answers.definite is NO)
        return [f"{subject} is stable{where}{but}."]
    if answers.stable_on_span is NO:
        return [f"{subject} is not stable{where}: it has an eigenvalue of nonnegative real part."]
    return [f"{subject} was shown neither to be stable nor to be unstable."]


def _solution(analysis: Analysis) -> list[str]:
    solution, equation = analysis.solution, r"$C\theta + b = 0$"
    assert solution is not None
    if solution.theta is None:
        return [f"The equation {equation} has no solution."] * (solution.solvable is NO)
    if solution.unique is not YES:
        which = "has many solutions, of which the shortest is"
    else:
        which = f"has exactly one solution{'' if analysis.answers.full_rank is YES else ' in $W$'},"
    theta, value = entries(analysis, solution.theta), ""
    error = (analysis.error_bounds or {}).get("theta") or 0
    # Six digits are shown, and floats may be good for fewer.
    if len(theta) <= _MOST_ENTRIES and error <= 1e-6 * abs(solution.theta.floats()).max():
        exact = analysis.arithmetic == "exact" and all(map(is_short, theta))
        listed = r",\allowbreak ".join(map(formula, numbers(theta)))
        value = (" = " if exact else r" \approx ") + (f"({listed})" if len(theta) > 1 else listed)
    return [rf"The equation {equation} {which} $\theta^*{value}$."]


def _radii(analysis: Analysis) -> list[str]:
    radius, whole = analysis.radius, analysis.answers.full_rank is YES
    starts = "" if whole else " that start in $W$"
    lemma = "the radius exceeds $|b|/c$, as in Lemma 2.1"
    if analysis.answers.theorem_2_1 is YES:
        lemma += ", so Theorems 3.1--" + ("3.8 apply" if whole else "3.6 apply as in Section 5.1")
    every = r"there is no reflection under any $\lambda$ and any target that the behavior covers"
    enough = radius.solution if radius.stable is None else radius.stable
    claims = [
        (enough, f"the limit set is {_limit(analysis)}"),
        (radius.no_reflection, f"solutions{starts} meet no reflection"),
        (None if analysis.c is None else radius.lemma, lemma),
        (radius.any_target, every),
    ]
    items = [
        rf"\item If $r_B > {formula(rounded_up(bound))}$, {claim}."
        for bound, claim in claims
        if bound is not None
    ]
    opening = "Let the mean ODE be projected onto the ball $B$ of radius $r_B$ at the origin."
    return [opening, r"\begin{enumerate}", *items, r"\end{enumerate}"] if items else []


def _limit(analysis: Analysis) -> str:
    whole = analysis.answers.full_rank is YES
    return r"$\{\theta^*\}$" if whole else r"$(\theta^* + W^\perp) \cap B$"


def _given(ball: Guarantees | None) -> list[str]:
    if ball is None or ball.solution_side is None:
        return []
    verb = {True: "is", False: "is not", None: "was not shown to be"}[ball.enough]
    where = f"In the ball $B$ of radius ${formula(exact_text(ball.exact_radius))}$ at the origin"
    return [f"{where}, the limit set of the projected mean ODE {verb} {_limit(ball.analysis)}."]


def _grounds(analysis: Analysis) -> str:
    exact = analysis.arithmetic == "exact"
    how = "exact rational arithmetic" if exact else "floating point with proven error bounds"
    text = f"This was computed by etdtheory {escape(__version__)}, in {how}."
    if analysis.radius.recommended is not None:
        text += " Bounds are rounded to their safe side. Any radius but $|b|/c$ goes beyond Yu."
    if analysis.episode_factor is not None:
        text += " Episodes are joined through one added state, which scales $C$, $b$ and $c$ alike."
    return " ".join([text, *map(escape, analysis.notes)])
