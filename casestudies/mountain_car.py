"""A radius for a continuous task, from a log of its features alone."""

from itertools import product

import gymnasium
import numpy as np

import etdtheory as etd
from casestudies.template import Comparison, Study, new_panels
from etdtheory.display.figures import style
from etdtheory.formatting import rounded_up

STEPS, GAMMA, STEPSIZE = 60_000, 0.9, 0.002
BEHAVIOR, TARGETS, LAMBDAS = 0.3, (0.1, 0.5), (0, 0.9)
"""Each policy pushes the way that the car moves, but acts at random with a chance given here."""


def drive(seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The observation before each step, whether the car was pushed on, and whether it arrived."""
    env, rng = gymnasium.make("MountainCar-v0").unwrapped, np.random.default_rng(seed)
    seen, _ = env.reset(seed=seed)
    random_actions = np.where(rng.random(STEPS) < BEHAVIOR, rng.integers(3, size=STEPS), -1)
    log = []
    for chosen in random_actions.tolist():
        onward = 2 if seen[1] >= 0 else 0
        action = onward if chosen < 0 else chosen
        after, _, arrived, _, _ = env.step(action)
        log.append((seen, action == onward, arrived))
        seen = env.reset()[0] if arrived else after
    return tuple(map(np.array, zip(*log, strict=True)))


def features_of(observations: np.ndarray) -> np.ndarray:
    """The polynomials of degree up to 2 in position and velocity, each scaled to [−1, 1]."""
    x, v = ((observations - [-0.3, 0]) / [0.9, 0.07]).T
    return np.column_stack([np.ones(len(x)), x, v, x * x, x * v, v * v])


def lengths_of_runs(Phi: np.ndarray, onward: np.ndarray, arrived: np.ndarray) -> np.ndarray:
    """|θ| after each step of ETD(λ) with no ball, with a column for each target and λ."""
    randomness, lambda_ = np.array([*product(TARGETS, LAMBDAS)]).T
    ratios = (onward[:, None] * (1 - randomness) + randomness / 3) / (
        onward[:, None] * (1 - BEHAVIOR) + BEHAVIOR / 3
    )
    discounts = GAMMA * ~arrived
    changes = discounts[:-1, None] * Phi[1:] - Phi[:-1]
    theta, e, F, carried = np.zeros((Phi.shape[1], len(lambda_))), 0, 0, 0
    path = []
    for phi, change, rho, gamma in zip(Phi[:, :, None], changes, ratios, discounts, strict=False):
        F = carried * F + 1
        e = lambda_ * carried * e + (lambda_ + (1 - lambda_) * F) * phi
        theta = theta + STEPSIZE * rho * (change @ theta - 1) * e  # Every reward is −1.
        carried = gamma * rho
        path.append(theta)
    return np.linalg.norm(path, axis=1)


def study() -> Study:
    observations, onward, arrived = drive()
    Phi = features_of(observations)
    cuts = np.geomspace(5000, STEPS, 14).round().astype(int)
    found = [etd.safe_radius(Phi[:cut], GAMMA, reward_bound=1) for cut in cuts]
    whole, lengths = found[-1], lengths_of_runs(Phi, onward, arrived)
    radii = np.array([each.radius for each in found])

    left, right = panels = new_panels(2, height=4.2)
    left.plot(cuts, radii, "o-", color=style.VERMILION, ms=3, label="with the allowance")
    left.plot(cuts, [x.estimate for x in found], "--", color=style.BLUE, label="estimate")
    style.label(left, "The radius, from the start of the log", "steps logged", "radius")
    steps = np.geomspace(100, len(lengths) - 1, 300).astype(int)
    for index, (target, lambda_) in enumerate(product(TARGETS, LAMBDAS)):
        label = f"{target:.0%} random, λ = {lambda_}"
        right.loglog(steps, lengths[steps, index], color=style.color(index), lw=1, label=label)
    right.axhline(whole.radius, color=style.INK, label="the radius")
    style.label(right, "ETD(λ) for two targets, on that log", "step", "|θ|")
    for panel in panels:
        style.legend(panel, below=True)

    by_svd = (STEPS**0.5 / np.linalg.svd(Phi, compute_uv=False)[-1]) / (1 - GAMMA)
    return Study(
        "Which radius is safe when there is no model?",
        panels,
        [
            "MountainCar has continuous states, so it has no C to compute. The log is "
            f"{STEPS:,} steps of Gymnasium's MountainCar-v0 with no time limit, in "
            f"{arrived.sum()} episodes. The behavior pushes the way that the car moves, and acts "
            f"at random {BEHAVIOR:.0%} of the time. There are six polynomial features, every "
            f"reward is −1, and γ = {GAMMA}.",
            "`etd.safe_radius(features, gamma=0.9, reward_bound=1)` gives "
            f"{rounded_up(whole.radius, 4)}, of which {whole.radius / whole.estimate - 1:.1%} is "
            "the allowance for sampling. It is an estimate. It needs no actions, no ratios and no "
            "target, and so can be fixed before a target is chosen.",
            f"Four runs of ETD(λ) on the log, with α = {STEPSIZE}, never take |θ| past "
            f"{rounded_up(lengths.max(), 3)}, so a ball of that radius leaves them as they are. "
            "The margin is wide because the radius must serve every target, and every reward of "
            "size 1 or less.",
        ],
        [
            Comparison("the estimate", whole.estimate, by_svd, "the log's singular values", 1e-6),
            Comparison(
                "shorter logs whose radius is below the whole log's estimate",
                (radii < whole.estimate).sum(),
                0,
                "what the allowance is for",
            ),
            Comparison(
                "steps at which a run is outside the ball",
                (lengths > whole.radius).sum(),
                0,
                "no reflection on the mean path",
            ),
        ],
    )
