"""Truncation: bias against variance, and what perturbation adds."""

import numpy as np

import etdtheory as etd
from casestudies.template import BY_HAND, Comparison, Study, new_panels
from casestudies.two_states import rewarded
from etdtheory.display.figures import curves, style

LEVELS, STEPSIZE = [0.5, 1, 2, 4, 8, 16, 32, 64], 0.01
NOISE = 60


def study() -> Study:
    problem = etd.load("five-state")
    panels = trade, mixing = new_panels(2, height=4.1)

    rests = etd.truncation(problem, "trace", K=LEVELS, radius=10).points
    biases = np.array([rest.bias for rest in rests])
    settings = {"truncate": "trace", "radius": 10}
    sweep = etd.sweep(problem, K=LEVELS, stepsize=STEPSIZE, steps=40_000, runs=64, **settings)
    spreads = np.sqrt([runs.theta[:, 50:].var(axis=(0, 1)).sum() for runs in sweep])
    trade.plot(LEVELS, biases, "o-", color=style.BLUE, label="bias of the rest point")
    trade.plot(LEVELS, spreads, "s-", color=style.VERMILION, label=f"spread at α = {STEPSIZE}")
    trade.set_xscale("log")
    trade.set_xticks(LEVELS, [f"{K:g}" for K in LEVELS])
    style.label(trade, "Truncating the trace", "K", "distance")
    style.legend(trade, below=True)
    fine = etd.simulate(problem, K=2, stepsize=2e-4, steps=400_000, burn_in=200_000, **settings)

    # A feature given twice makes a line of solutions, along which nothing pulls.
    twins = rewarded().replace(features=[[1, 1], [2, 2]], theta0=[0, 0])
    along, gaps = np.array([1, -1]) / np.sqrt(2), []
    settings |= {"K": 32, "stepsize": 0.001, "steps": 100_000, "runs": 200}
    for index, (name, noise) in enumerate({"plain": 0, "perturbed": NOISE}.items()):
        ends = []
        for seed, place in enumerate((-4, 4)):
            runs = etd.simulate(
                twins, perturbation=noise, theta0=place * along, seed=seed, **settings
            )
            ends.append((runs.final @ along).mean())
            curves.band(mixing, runs.steps, runs.theta @ along, name, index)
        gaps.append(ends[1] - ends[0])
    style.label(mixing, "Two starts on a line of solutions", "step", "place along the line")
    style.legend(mixing, below=True)

    return Study(
        "What does truncation cost, what does it buy, and what does perturbation add?",
        panels,
        [
            "Rare long traces make most of ETD's noise. Variant (3.3) cuts the trace down to a "
            "size K before it is used. That changes the mean update, so runs go to a rest point "
            "of their own, which `etd.truncation` computes with proven bounds.",
            f"On the five-state chain (left), K = {LEVELS[0]} puts that point {biases[0]:.1f} from "
            "θ*. The bias falls as K grows (Theorem 3.3), and is gone once K is above every trace "
            f"that occurs. But at α = {STEPSIZE} the spread of the iterates goes from "
            f"{spreads[4]:.2f} at K = {LEVELS[4]} to {spreads[-1]:.1f} at K = {LEVELS[-1]}. "
            "A middling K has little of either, and a smaller stepsize allows a larger one.",
            "Perturbation (3.7) adds noise of mean 0 to each update, and so leaves the mean ODE "
            "alone. It buys one long-run law, whatever the start (Theorems 3.7 and 3.8). The right "
            "panel shows the mechanism where it is easy to see, on two states with a repeated "
            "feature, outside the theorems' Assumption 2.2. Plain runs keep their place along the "
            f"line of solutions for ever. With a standard deviation of {NOISE}, two groups of runs "
            "forget where they began.",
        ],
        [
            Comparison("bias at the largest K", biases[-1], 0, "Yu, Theorem 3.3", rests[-1].margin),
            Comparison(
                "mean of runs at K = 2 and α = 0.0002",
                fine.average.mean(axis=0),
                rests[2].point,
                "the computed rest point",
                0.01,
            ),
            Comparison("gap between the plain groups", gaps[0], 8, BY_HAND),
            # Places are about uniform over ±7, so the gap of two means of 200 has an error of 0.4.
            Comparison("gap between the perturbed groups", gaps[1], 0, "one long-run law", 1.6),
        ],
    )
