"""Real tasks from start to finish: Collision, and FrozenLake with aggregated features."""

import gymnasium
import numpy as np
from matplotlib.axes import Axes

import etdtheory as etd
from casestudies.template import Comparison, Study, new_panels
from etdtheory.display.figures import curves, style
from etdtheory.display.figures.states import fits

COLLISION = "Ghiassian and Sutton, the Collision task"


def frozen_lake() -> etd.Problem:
    """The optimal policy on the slippery 8×8 lake, learned from an ε-mixed one, in 2×2 blocks."""
    lake = etd.Problem.from_gymnasium(gymnasium.make("FrozenLake8x8-v1"), gamma=0.95)
    target, (row, column) = etd.greedy_optimal(lake), np.divmod(np.arange(64), 8)
    features = etd.aggregation(row // 2 * 4 + column // 2)
    return lake.replace(target=target, behavior=etd.epsilon_mixed(target, 0.05), features=features)


def learn(problem: etd.Problem, name: str, axes: list[Axes], stepsize: str, steps: int) -> list:
    """Analyze, take the recommended radius, and run ETD and TD. Give each one's results."""
    analyses = [etd.analyze(problem, algorithm) for algorithm in ("etd", "td")]
    settings = {"radius": analyses[0].radius.recommended, "steps": steps, "burn_in": steps // 2}
    settings["record"] = np.unique(np.geomspace(100, steps, 100).astype(int))
    sweep = etd.sweep(problem, algorithm=["etd", "td"], stepsize=stepsize, **settings)
    fits(axes[0], analyses[0])
    style.label(axes[0], f"{name}: values and fits")
    for index, (analysis, runs) in enumerate(zip(analyses, sweep, strict=True)):
        errors, label = analysis.value_error(runs.theta), analysis.algorithm.label
        curves.band(axes[1], runs.steps, errors, label, index)
        axes[1].axhline(analysis.errors.d_norm, color=style.INK, ls="--", lw=0.8, label="at θ*")
    axes[1].set_xscale("log")
    style.label(
        axes[1], f"{name}: learning with α = {stepsize}", "step", "error weighted by visits"
    )
    style.legend(axes[1], below=True, columns=3)
    return list(zip(analyses, sweep, strict=True))


def study() -> Study:
    panels = new_panels(2, rows=2, height=4.2)
    (car, car_runs), (car_td, _) = learn(
        etd.load("collision"), "Collision", panels[:2], "0.001", 400_000
    )
    (lake, lake_runs), (lake_td, _) = learn(
        frozen_lake(), "FrozenLake", panels[2:], "0.0005", 2_000_000
    )
    visits, lake_problem = car.stationary[:8] / car.stationary[:8].sum(), lake.problem
    gap = lake_problem.features.floats @ (lake_runs.average.mean(axis=0) - lake.theta)

    return Study(
        "What does the whole workflow look like on a real task?",
        panels,
        [
            "The steps are the same each time: build the problem, analyze it, take the recommended "
            "radius, run, and compare the runs with θ*.",
            "In Collision a vehicle drives at an obstacle. The target drives on, and the "
            "behavior often turns away, so the states near the obstacle are seldom visited. TD's "
            f"solution has an error of {car_td.errors.d_norm:.3f}, and ETD's "
            f"{car.errors.d_norm:.3f}; the best that these six binary features allow is "
            f"{car.errors.best_d_norm:.3f}. The theory gives the level at which each learning "
            "curve flattens before any run is made. ETD gets there sooner here, but its updates "
            "are larger for the same α, so that is no fair race. These figures are for one draw "
            "of the random features.",
            "FrozenLake comes from Gymnasium's own transition table. Holes and the goal end the "
            f"episode, which leaves {lake_problem.n_states - 1} states, grouped into "
            f"{lake_problem.n_features} blocks. The target is the optimal policy, and the behavior "
            "takes a random action 5% of the time. ETD's solution has an error of "
            f"{lake.errors.d_norm:.3f}, and TD's {lake_td.errors.d_norm:.3f}, against a best of "
            f"{lake.errors.best_d_norm:.3f}. `etd.verify(problem)` would now put the match between "
            "runs and theory to a statistical test.",
        ],
        [
            Comparison(
                "Collision's values", car.values[:8], 0.9 ** np.arange(7, -1, -1), COLLISION
            ),
            Comparison("its visits", visits, np.array([2, 4, 6, 8, 8, 4, 2, 1]) / 35, COLLISION),
            Comparison(
                "its averaged runs", car_runs.average.mean(axis=0), car.theta, "ETD's θ*", 0.002
            ),
            Comparison(
                "FrozenLake's averaged runs: their values' distance from θ*'s, weighted by visits",
                np.sqrt(lake.stationary @ gap**2),
                0,
                "ETD's θ*",
                0.005,
            ),
        ],
    )
