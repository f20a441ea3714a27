"""Baird's problem: the theorem is true, and runs of a practical length do not show it."""

import numpy as np
from matplotlib.axes import Axes

import etdtheory as etd
from casestudies.template import BY_HAND, Comparison, Study, new_panels
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.truncation.reach import reach as find_reach
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.display.figures import curves, style
from etdtheory.theory.analysis import Analysis

RADIUS, STEPSIZE, STEPS = 100, 0.0005, 200_000
GEOMETRIC = "the geometric law of the streaks"


def study() -> Study:
    problem = etd.load("baird")
    analysis = etd.analyze(problem)
    limit, follow_on = analysis.limit_set(RADIUS), analysis.traces.follow_on
    panels = errors, emphasis, shares, growth = new_panels(2, 2, height=3.4)

    steps = np.unique(np.geomspace(1, STEPS, 90).astype(int))
    settings = {"steps": steps[-1], "record": steps, "runs": 32}
    both = etd.sweep(problem, algorithm=["etd", "td"], stepsize=STEPSIZE, radius=RADIUS, **settings)
    for index, runs in enumerate(both):
        own = etd.analyze(problem, runs.settings.algorithm)
        mean = own.value_error(own.limit_set(RADIUS).path(times=runs.times).theta)
        misses, name = analysis.value_error(runs.theta), own.algorithm.label
        curves.distance_against_time(errors, runs.steps, misses, name, index, y="value error")
        errors.plot(runs.steps, mean, color=style.color(index), lw=1.1, ls="--")
    tdc = etd.analyze(problem, "tdc")
    runs = etd.simulate(problem, algorithm="tdc", stepsize=STEPSIZE, **settings)
    mean = tdc.value_error(tdc.mean_path(problem.array("theta0"), runs.times))
    misses = tdc.value_error(runs.theta)
    curves.distance_against_time(errors, runs.steps, misses, "TDC(λ)", 2, mean, y="value error")
    slowest = np.sort(abs(tdc.eigenvalues))[2]  # The first two are 0, and change no value.
    errors.set(xscale="log", ylim=(0.01, 300))
    errors.legend(loc="lower left", frameon=False, fontsize=8)
    style.label(errors, "ETD's mean path converges; its runs do not follow")

    seen, found = _mean_emphasis(emphasis, problem, follow_on.mean)
    reach = find_reach(Experiment(analysis), limit)
    _share_of_the_mean(shares, reach.tail)
    _stability(growth, analysis, reach.K)
    lemma = etd.truncation(problem, K=reach.K, radius=RADIUS).lemma
    rates = [_growth_of_runs(problem, stepsize) for stepsize in (STEPSIZE, 1e-7, 1e-12)]
    slowest_mean = np.sort(-np.linalg.eigvals(analysis.C).real)[1]  # The first is 0.

    along = np.array([1, 1, 1, 1, 1, 1, 4, -2]) / np.sqrt(26)
    streaks = np.arange(300)
    capped = (6 / 7) * 7.0**-streaks @ np.minimum((6.93 ** (streaks + 1) - 1) / 5.93, 1e9)
    return Study(
        "Baird's problem: the theorem is true, so why do runs not show it?",
        panels,
        [
            "Seven states have eight features, so there is a whole line of solutions, all of which "
            "give the true values, 0. ETD's mean path falls onto that line, as §5.1 of the paper "
            f"says. But its runs, here with α = {STEPSIZE} and a radius of {RADIUS}, are nowhere "
            "near their mean path (top left).",
            "**The mean is as the theory says.** The behavior takes the target's action one time "
            "in seven, and the follow-on trace F then grows by 7 × 0.99. So streaks of length k "
            "add 0.99^k to E[F] = 100, but come only once in 7^k steps. After "
            f"{STEPS:,} steps, the median run has seen a mean of {seen:.1f}. *Reweighted runs* "
            f"follow the target down those streaks, and find {found:.1f} (top right).",
            "**No run meets that mean.** A run of a billion steps meets "
            f"{reach.tail.share_met(1e9):.0%} of it, and 95% takes values of F up to about "
            f"1e{reach.tail.log10_level_for(0.95):.0f} (bottom left). Until a run meets a trace "
            "above some bound K, it behaves as if its traces were cut off at K. That learner is "
            f"not even stable until K is about {reach.K:,.0f} (bottom right). The paper's own "
            f"argument, in Lemma 4.2, asks for a K of about 1e{lemma.log10_K:.0f}, by "
            "extrapolation.",
            "**A smaller stepsize helps very slowly.** A trace above about 6/α makes the update "
            "overshoot, and throws θ off. A tenth of the stepsize makes throws about ten times as "
            "rare, but also makes learning ten times as slow. By our estimate, throws become rare "
            f"over the time that learning takes only below α = 1e{reach.log10_stepsize:.0f}.",
            "**Runs can still converge.** With no reward, a throw only multiplies the error. By "
            "sampling the long streaks alone, we estimate that the error grows at the rate "
            f"{rates[0]:+.2f} for α = {STEPSIZE}, {rates[1]:+.2f} for 1e-7 and {rates[2]:+.2f} for "
            f"1e-12, where the mean path has {-slowest_mean:.2f}. So at α = 1e-7 a run converges, "
            f"but takes about {round(-10 / rates[1], -2):.0f} million steps to shrink its error by "
            "a factor of e. The paper's theorems are limits as α tends to 0, and promise no rate.",
            "TDC, a gradient method, needs no ball, and its runs keep close to their mean path. "
            "The price is speed. Its slowest direction takes about "
            f"{1 / slowest / STEPSIZE / 1e6:.0f} million steps to shrink by a factor of e, so the "
            f"median run ends with an error of {np.median(misses[:, -1]):.1f}.",
        ],
        [
            Comparison("emphasis m", analysis.emphasis, np.array([*[1] * 6, 694]) / 7, BY_HAND),
            Comparison("direction of the line", limit.directions[0], along, BY_HAND),
            Comparison(
                "value error at the mean ODE's end",
                analysis.value_error(limit.path().theta[-1]),
                0,
                "Yu, §5.1",
                1e-6,
            ),
            Comparison("where TDC's mean ODE ends", tdc.limit, along * 44 / np.sqrt(26), BY_HAND),
            Comparison(
                "growth of E[F²] in a step", follow_on.spectral_radius, 7 * 0.99**2, BY_HAND
            ),
            Comparison("tail index", follow_on.tail_index, np.log(7) / np.log(6.93), BY_HAND, 1e-6),
            Comparison("E[F] in the median reweighted run", found, 100, BY_HAND, 2),
            Comparison("E[min(F, 10⁹)]", 100 * reach.tail.share_below(9), capped, GEOMETRIC, 0.05),
            Comparison("least stable K, to three digits", reach.K, 49_793, GEOMETRIC, 50),
        ],
    )


def _mean_emphasis(ax: Axes, problem: etd.Problem, exact: float) -> tuple[float, float]:
    """Return the median of the ordinary runs at their end, and that of the reweighted ones."""
    steps, ends = np.unique(np.geomspace(100, STEPS, 50).astype(int)), []
    for index, name in enumerate(["ordinary runs", "reweighted runs"]):
        fit = etd.least_squares(problem, steps=STEPS, record=steps, runs=32, reweighted=index > 0)
        totals = fit.running_emphasis.sum(axis=-1)
        ends.append(curves.band(ax, fit.steps, totals, name, 3 * index)[1, -1])
    ax.axhline(exact, color=style.INK, ls="--", lw=1, label="E[F]")
    ax.set(xscale="log", yscale="log")
    style.label(ax, "Only reweighted runs find the mean emphasis", "steps", "mean of F so far")
    style.legend(ax)
    return ends[0], ends[1]


def _share_of_the_mean(ax: Axes, tail: Tail) -> None:
    logs = np.linspace(0, 300, 301)
    ax.plot(logs, 100 * tail.share_below(logs), color=style.BLUE, lw=1.5)
    ax.axvspan(0, 9, color=style.VERMILION, alpha=0.3, lw=0, label="met in a billion steps")
    ax.set(xlim=(0, 300), ylim=(0, 100))
    style.label(
        ax, "Most of E[F] is from values no run meets", "log₁₀ x", "E[min(F, x)], % of E[F]"
    )
    style.legend(ax)


def _stability(ax: Axes, analysis: Analysis, least: float) -> None:
    Ks, W = np.geomspace(1, 1e12, 49), analysis.span
    points = etd.truncation(analysis.problem, K=Ks, radius=RADIUS).points
    rates = [np.linalg.eigvals(W @ point.C_K.mean @ W.T).real.max() for point in points]
    ax.plot(Ks, rates, color=style.BLUE, lw=1.5)
    ax.axhline(0, color=style.GREY, lw=0.6)
    ax.axvline(least, color=style.INK, ls="--", lw=1, label=f"stable from K ≈ {least:,.0f}")
    ax.set_xscale("log")
    title, x = "Without the large traces, ETD is unstable", "bound K on the trace"
    style.label(ax, title, x, "growth rate of the truncated mean ODE")
    style.legend(ax)


def _growth_of_runs(problem: etd.Problem, stepsize: float, time: float = 1000) -> float:
    """The growth rate of the values along one run with no ball, on the ODE's clock.

    The steps that change the last state's value by under 2% are replaced by their mean. The rest
    lie deep in streaks of the solid action, and those are sampled.
    """
    Phi, rng = problem.features.floats.toarray(), np.random.default_rng(0)
    ages = np.arange(1, 60)
    F = (6.93 ** (ages + 1) - 1) / 5.93
    pulls = stepsize * 7 * F * 0.01 * 5  # These are α, ρ, F, 1 − γ and |φ|².
    small = int((pulls < 0.02).sum())
    drift = np.c_[-np.eye(7)[:, :6], np.full(7, 0.99)] / 7
    drift[6, 6] = -0.01 * (6 / 7) * 7.0 ** -ages[:small] @ F[:small]
    modes, axes = np.linalg.eig(Phi @ Phi.T @ drift)
    rate = (6 / 7) * 7.0 ** -(small + 2) / stepsize
    values, inverse, growth, count = np.ones(7), np.linalg.inv(axes), 0.0, round(rate * time)
    waits = rng.exponential(1 / rate, count)
    for wait, length in zip(waits, rng.geometric(6 / 7, count), strict=True):
        values = (axes @ (np.exp(modes * wait) * (inverse @ values))).real
        values += (np.prod(1 - pulls[small : small + length]) - 1) * values[6] * Phi @ Phi[6] / 5
        growth += np.log(size := np.abs(values).max())
        values /= size
    return growth / waits.sum()
