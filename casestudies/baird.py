"""Baird's problem: ETD without Assumption 2.2, and why sampled runs still look wild."""

import numpy as np

import etdtheory as etd
from casestudies.template import BY_HAND, Comparison, Study, new_panels
from etdtheory.display.figures import curves, style

RADIUS, STEPSIZE = 100, 0.0005


def study() -> Study:
    problem = etd.load("baird")
    analysis = etd.analyze(problem)
    limit, follow_on = analysis.limit_set(RADIUS), analysis.traces.follow_on
    panels = errors, emphasis = new_panels(2)

    steps = np.unique(np.geomspace(1, 200_000, 90).astype(int))
    settings = {"steps": steps[-1], "record": steps, "runs": 32}
    both = etd.sweep(problem, algorithm=["etd", "td"], stepsize=STEPSIZE, radius=RADIUS, **settings)
    for index, runs in enumerate(both):
        own = etd.analyze(problem, runs.settings.algorithm)
        mean = own.value_error(own.limit_set(RADIUS).path(times=runs.times).theta)
        misses, name = analysis.value_error(runs.theta), own.algorithm.label
        curves.distance_against_time(errors, runs.steps, misses, name, index, mean, y="value error")
    tdc = etd.analyze(problem, "tdc")
    runs = etd.simulate(problem, algorithm="tdc", stepsize=STEPSIZE, **settings)
    mean = tdc.value_error(tdc.mean_path(problem.array("theta0"), runs.times))
    misses = tdc.value_error(runs.theta)
    curves.distance_against_time(errors, runs.steps, misses, "TDC(λ)", 2, mean, y="value error")
    slowest = np.sort(abs(tdc.eigenvalues))[2]  # The first two are 0, and change no value.
    errors.set_xscale("log")
    style.label(errors, "ETD's mean path converges; its runs do not")

    sampled = etd.least_squares(problem, **settings)
    totals = sampled.running_emphasis.sum(axis=-1)
    seen = curves.band(emphasis, sampled.steps, totals, "mean of F so far")[1, -1]
    emphasis.axhline(follow_on.mean, color=style.INK, ls="--", lw=1, label="its limit, E[F]")
    emphasis.set(xscale="log", yscale="log")
    style.label(emphasis, "Most of the emphasis is never seen", "steps", "emphasis")
    style.legend(emphasis)

    along = np.array([1, 1, 1, 1, 1, 1, 4, -2]) / np.sqrt(26)
    return Study(
        "Baird's problem: what does ETD do without Assumption 2.2, and why do runs look wild?",
        panels,
        [
            "Seven states have eight features, so Assumption 2.2 fails and C is only semidefinite. "
            "§5.1 of the paper still applies. The limit set is a line of solutions, all of which "
            "give the true values, 0. ETD's updates are at right angles to that line, and its mean "
            "ODE falls onto it. TD's mean ODE and its runs go to the edge of the ball.",
            "ETD's runs are far from their mean ODE. The follow-on trace grows by 7 × 0.99 with "
            "each solid action, which the behavior takes one time in seven. So streaks of length k "
            "add 0.99^k to E[F] = 100, but come once in 7^k steps. Half of that mean comes from "
            "streaks longer than 68, which no computer will ever sample. After "
            f"{steps[-1]:,} steps the median run has seen a mean emphasis of {seen:.1f}.",
            f"The tail index of F is {follow_on.tail_index:.3f}: the mean barely exists. The "
            "paper's theorems hold, but only for stepsizes too small to try, and `verify` "
            f"rightly calls such runs inconclusive. The figure has α = {STEPSIZE} and a radius of "
            f"{RADIUS}.",
            "TDC, a gradient method, needs no ball. With η = 1 its mean ODE in (θ, h) is stable, "
            "apart from the line that changes no value, and its runs keep close to their mean "
            "path. The price is speed: its slowest mode takes about "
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
        ],
    )
