"""Why off-policy TD diverges on two states, and what emphasis changes."""

import numpy as np

import etdtheory as etd
from casestudies.template import BY_HAND, SUTTON_MAHMOOD_WHITE, Comparison, Study, new_panels
from etdtheory.display.figures import curves, style

RADIUS, STEPSIZE = 12, 0.001


def rewarded() -> etd.Problem:
    """The built-in two states, with a reward of 1 for going right. Both true values are 10."""
    moves = [[[1, 0], [0, 1]]] * 2
    keys = {"target": [0, 1], "behavior": [0.5, 0.5], "features": [[1], [2]], "theta0": [1]}
    return etd.Problem.from_arrays(moves, [[0, 1], [0, 1]], gamma=0.9, **keys)


def study() -> Study:
    plain, paid = etd.load("two-state"), rewarded()
    panels, ends = new_panels(2), {}
    for ax, problem, title in zip(panels, (plain, paid), ("No reward", "Reward 1"), strict=True):
        both = etd.sweep(
            problem,
            algorithm=["etd", "td"],
            stepsize=STEPSIZE,
            radius=RADIUS,
            steps=15_000,
            runs=200,
        )
        for index, runs in enumerate(both):
            analysis = etd.analyze(problem, runs.settings.algorithm)
            name = analysis.algorithm.label
            ends[title, index] = curves.band(ax, runs.steps, runs.theta[..., 0], name, index)[1, -1]
            mean = analysis.limit_set(RADIUS).path(times=runs.times).theta
            ax.plot(runs.steps, mean, "--", color=style.INK, lw=1, label="mean ODE")
        ax.axhline(RADIUS, color=style.GREY, lw=2, zorder=0, label="edge of the ball")
        style.label(ax, title, "step", "θ")
        style.legend(ax, below=True, columns=4)

    td, emphatic = etd.analyze(plain, "td"), etd.analyze(plain)
    td_paid, emphatic_paid = etd.analyze(paid, "td"), etd.analyze(paid)
    follow_on = emphatic.traces.follow_on
    return Study(
        "Why does off-policy TD diverge on two states, and what does emphasis change?",
        panels,
        [
            "The two states have the values θ and 2θ, and the target policy always goes to the "
            "second. An update at the first state moves θ toward 1.8θ, away from 0. One at the "
            "second moves 2θ toward 1.8θ, back again, but more weakly. The behavior policy visits "
            f"both equally, so under TD the push wins: C = {td.C.item():+.1f}, and θ grows until "
            "the ball stops it.",
            "ETD weighs a state by how much the target policy would go on to rely on it. The "
            f"second state gets {emphatic.emphasis[1] / emphatic.emphasis[0]:.0f} times the weight "
            f"of the first, and C = {emphatic.C.item():.1f}.",
            "A reward moves the solutions and leaves C alone. TD's solution is "
            f"{td_paid.theta.item():.1f}, which has the wrong sign and repels. ETD's is "
            f"{emphatic_paid.theta.item():.2f}, and attracts.",
            "The price is noise. The follow-on trace has infinite variance here, so a typical "
            "run has seen less than the mean emphasis, and the median run misses the mean ODE: "
            f"with the reward it ends at {ends['Reward 1', 0]:.1f}. That gap closes only slowly "
            "as α falls, and `etdtheory verify` places the limit from reweighted runs instead. "
            "The runs are 200 of each algorithm on shared trajectories, with α = "
            f"{STEPSIZE}.",
        ],
        [
            Comparison("emphasis m", emphatic.emphasis, [0.5, 9.5], SUTTON_MAHMOOD_WHITE),
            Comparison("TD's C", td.C, 0.2, SUTTON_MAHMOOD_WHITE),
            Comparison(
                "growth of E[F²] in a step", follow_on.spectral_radius, 1.62, SUTTON_MAHMOOD_WHITE
            ),
            Comparison("ETD's θ* with the reward", emphatic_paid.theta, 19.5 / 3.4, BY_HAND),
            Comparison("TD's θ* with the reward", td_paid.theta, -1.5 / 0.2, BY_HAND),
            Comparison(
                "where TD's median run ends",
                np.array([ends["No reward", 1], ends["Reward 1", 1]]),
                RADIUS,
                "the edge of the ball",
                0.1,
            ),
        ],
    )
