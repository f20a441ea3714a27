"""How large the ball must be: the three radii, and what a small ball does."""

import numpy as np

import etdtheory as etd
from casestudies.template import SUTTON_MAHMOOD_WHITE, Comparison, Study, new_panels
from etdtheory.display.figures import style
from etdtheory.display.figures.portrait import Sampled, portrait
from etdtheory.formatting import rounded_up, vector

SMALL = 1.5


def study() -> Study:
    problem = etd.load("five-state")
    analysis = etd.analyze(problem)
    radii, small = analysis.radius, analysis.limit_set(SMALL)
    panels = phases, effects = new_panels(2, height=5.2)

    runs = etd.simulate(problem, stepsize=2e-5, radius=SMALL, steps=600_000, burn_in=300_000)
    portrait(phases, small, [Sampled("runs", runs.theta)])
    style.label(phases, f"A ball of radius {SMALL}")

    normals = np.random.default_rng(0).normal(size=(20_000, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    def pushing(radius: float) -> float:
        """The share of the sphere on which the field points outward."""
        return np.mean(((radius * normals @ analysis.C.T + analysis.b) * normals).sum(axis=1) > 0)

    sizes = np.linspace(0.05, 8, 120)
    misses = [np.linalg.norm(analysis.limit_set(r).point - analysis.theta) for r in sizes]
    effects.plot(
        sizes, np.divide(misses, radii.solution), color=style.BLUE, label="miss of θ*, over |θ*|"
    )
    shares = [pushing(r) for r in sizes]
    effects.plot(sizes, shares, color=style.VERMILION, label="share of the sphere that reflects")
    for radius, name, color, dashes in (
        (radii.solution, "|θ*|", style.GREEN, ":"),
        (radii.no_reflection, "no reflection", style.ORANGE, "--"),
        (radii.lemma, "Lemma 2.1", style.PURPLE, "-."),
    ):
        effects.axvline(radius, color=color, ls=dashes, lw=1.1, label=name)
    style.label(effects, "What each radius buys", "radius", "share")
    style.legend(effects, below=True)

    scaled = analysis.theta * SMALL / radii.solution
    return Study(
        "How large must the ball be?",
        panels,
        [
            "On the five-state chain, Lemma 2.1 asks for a radius above "
            f"{rounded_up(radii.lemma, 3)}. That is safe and not sharp. From "
            f"{rounded_up(radii.no_reflection, 3)} on, the mean step points inward on the "
            "whole sphere, so the ball never touches the mean path. From |θ*| = "
            f"{rounded_up(radii.solution, 3)} on, the ball may deflect the path, but the limit is "
            "still θ*. These two smaller radii go beyond the paper.",
            "A smaller ball changes the answer. At radius "
            f"{SMALL} the runs settle on the sphere at {vector(small.point, 3)}. That is not θ* "
            f"scaled down, which would be {vector(scaled, 3)}: the ball acts as a ridge penalty "
            f"of μ = {small.equilibria[0].multiplier:.2f}, which does not shrink every "
            "direction alike.",
            f"Take the recommended radius, here {radii.recommended:g}. If your iterates stay at "
            "the edge of the ball, it is too small.",
        ],
        [
            Comparison("true values v", analysis.values, [4, 3, 2, 1, 1], SUTTON_MAHMOOD_WHITE),
            Comparison(
                "visits d",
                analysis.stationary,
                [0.52, 0.26, 0.13, 0.06, 0.03],
                SUTTON_MAHMOOD_WHITE,
                0.005,
            ),
            Comparison("reflecting share above |b|/c", pushing(radii.lemma), 0, "Yu, Lemma 2.1"),
            Comparison(
                "mean of the averaged runs",
                runs.average.mean(axis=0),
                small.point,
                "the boundary point",
                0.005,
            ),
        ],
    )
