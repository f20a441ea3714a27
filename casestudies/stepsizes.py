"""Constant and slowly diminishing stepsizes: whole segments near θ*."""

import numpy as np

import etdtheory as etd
from casestudies.template import Comparison, Study, new_panels
from etdtheory.display.figures import curves, style

DELTA, LENGTH, RUNS = 0.2, 0.5, 64
DIMINISHING = "0.003/(1+t/1000)^0.7"


def study() -> Study:
    problem = etd.load("five-state")
    limit = etd.analyze(problem).limit_set()
    panels = paths, segments = new_panels(2)

    def staying(stepsize: float | str, first: int, alpha: float) -> float:
        """The share of runs whose every iterate stays within δ, for about LENGTH of ODE time."""
        steps = np.arange(first, first + int(LENGTH / alpha) + 1)
        runs = etd.simulate(
            problem,
            stepsize=stepsize,
            radius=limit.radius,
            steps=steps[-1],
            runs=RUNS,
            record=steps,
        )
        return np.mean((limit.distance(runs.theta) < DELTA).all(axis=1))

    constants = np.geomspace(3e-3, 3e-5, 7)
    steady = [staying(alpha, int(8 / alpha), alpha) for alpha in constants]
    firsts = np.geomspace(2e3, 7e5, 7).astype(int)
    reached = 0.003 / (1 + firsts / 1000) ** 0.7
    falling = [staying(DIMINISHING, *each) for each in zip(firsts, reached, strict=True)]
    segments.plot(constants, steady, "o-", color=style.BLUE, label="constant, once settled")
    segments.plot(reached, falling, "^-", color=style.GREEN, label="diminishing, on reaching α")
    segments.set(xscale="log", ylim=(-0.03, 1.03))
    segments.invert_xaxis()
    style.label(segments, "Whole segments near θ*", "stepsize α", f"share of runs within {DELTA}")
    style.legend(segments)

    steps = np.unique(np.geomspace(100, 700_000, 80).astype(int))
    stepsizes = [0.003, 0.0003, DIMINISHING]
    sweep = etd.sweep(
        problem, stepsize=stepsizes, radius=limit.radius, steps=steps[-1], runs=RUNS, record=steps
    )
    for index, (runs, stepsize) in enumerate(zip(sweep, stepsizes, strict=True)):
        distances, name = limit.distance(runs.theta), f"α = {stepsize}"
        curves.distance_against_time(paths, runs.steps, distances, name, index, y="|θ − θ*|")
    paths.set_xscale("log")
    style.label(paths, "Single iterates")

    return Study(
        "Do whole stretches of a run stay near θ*, with a constant or a slowly falling stepsize?",
        panels,
        [
            "With a constant stepsize the iterates never converge. They reach a cloud around θ* "
            "and stay in it, and a smaller α gives a smaller cloud, later. A stepsize that falls "
            "as slowly as t^−0.7 passes through these clouds one after another (left).",
            "The paper's claim is about more than single iterates. Take a segment that lasts a "
            f"fixed time on the ODE's clock, here {LENGTH}, and so holds ever more steps as α "
            "falls. The chance that all of it lies within δ of θ* tends to 1: by Theorem 3.2 for a "
            "constant α, and by Theorem 3.1 for a diminishing one.",
            f"On the five-state chain with δ = {DELTA}, the share of {RUNS} runs that stay rises "
            f"from {steady[0]:.0%} at α = {constants[0]:g} to {steady[-1]:.0%} at α = "
            f"{constants[-1]:.5f}, where the segment has {int(LENGTH / constants[-1]):,} steps "
            "(right). A diminishing stepsize does about as well as a constant one of its present "
            "size. A finite experiment supports these limits, and cannot prove them. `etdtheory "
            "theorem 3.2 PROBLEM` and `theorem 3.1` make such measurements on any problem.",
        ],
        [
            Comparison(
                "share that stays, smallest constant α", steady[-1], 1, "Yu, Theorem 3.2", 0.1
            ),
            Comparison("share that stays, latest segment", falling[-1], 1, "Yu, Theorem 3.1", 0.1),
        ],
    )
