"""Under infinite variance, hold the advice of `noise` and its estimate of throws against runs.

python -m casestudies.checks.heavy_tails [advice] [others] [confidences] [throws]
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np

import etdtheory as etd
from casestudies.checks.noise_advice import MOST_RATIO, SEED, Promise
from etdtheory.comparison.advice import NoiseReport
from etdtheory.comparison.destination import Destination
from etdtheory.comparison.experiment import Experiment
from etdtheory.comparison.trade import Setting
from etdtheory.comparison.truncation.throws import Throws
from etdtheory.simulator import TraceSettings, stream_traces
from tests.random_problems import random_problem

MOST_STEPS = 1e8
"""For the runs that judge one piece of advice. There are 100 to 1,000 of them."""
Case = tuple[str, etd.Problem, dict]


def greedy_problem(seed: int, gamma: float, lambda_: float = 0, states: int = 6) -> etd.Problem:
    """A random deterministic target under a uniform behavior over three actions."""
    target = np.eye(3, dtype=int)[np.random.default_rng(seed).integers(0, 3, states)]
    policies = {"target": target, "behavior": ["1/3"] * 3}
    return random_problem(seed, states, 3, 3, **policies, gamma=gamma, lambda_=lambda_, interest=1)


def cases() -> Iterator[Case]:
    yield from ((name, etd.load(name), {}) for name in ("two-state", "kolter", "baird"))
    for seed in range(4000, 4012):
        gamma, lambda_ = (0.9, 0.99)[seed % 2], (0, 0, 0.5)[seed % 3]
        yield f"γ {gamma}, λ {lambda_}", greedy_problem(seed, gamma, lambda_), {}


def other_cases() -> Iterator[Case]:
    """Other sizes, seeds and accuracies, on which the rules of the advice were not chosen."""
    for seed in range(7000, 7012):
        gamma, lambda_ = (0.8, 0.9, 0.95)[seed % 3], (0, 0, 0, 0.3)[seed % 4]
        problem = greedy_problem(seed, gamma, lambda_, states=4 + seed % 5)
        accuracy = (0.15, 0.3)[seed % 2] * np.linalg.norm(etd.analyze(problem).theta)
        yield f"γ {gamma}, λ {lambda_}", problem, {"accuracy": round(accuracy, 3), "seed": seed}


def promise_of(found: NoiseReport, setting: Setting) -> Promise:
    analysis = found.analysis
    rates = np.linalg.eigvals(analysis.span @ setting.aim.C @ analysis.span.T)
    slowest = (analysis.episode_factor or 1) / -rates.real.max()
    return Promise(
        analysis, setting.problem, setting.options, setting.advice, setting.within, slowest
    )


def check_advice(confidence: float = 0.95, problems: Callable = cases) -> bool:
    """Follow the recommended setting. At 95%, also search for its fewest steps."""
    print("problem        setting          within       steps  runs  reached      fewest  ratio")
    failed, shares, ratios = False, [], []
    for name, problem, wanted in problems():
        found = etd.noise(problem, confidence=confidence, **wanted)
        if (setting := found.trade.best) is None:
            print(f"{name:14} none")
            continue
        promise, steps = promise_of(found, setting), setting.advice.steps
        runs = int(np.clip(MOST_STEPS / steps, 100, 1000))
        shares.append(promise.share(runs))
        failed |= shares[-1] < promise.least_share(runs)
        label = f"{setting.kind} = {setting.value:g}"
        line = f"{name:14} {label:15} {setting.within:7g} {steps:11,} {runs:5} {shares[-1]:8.1%}"
        if confidence == 0.95:
            ratios.append(steps / (fewest := promise.fewest_steps(runs)))
            line += f" {fewest:11,} {ratios[-1]:6.2f}"
        print(line, flush=True)
    print(f"{len(shares)} cases: at least {min(shares):.1%} where {confidence:.0%} was promised")
    if ratios:
        print(f"steps over the fewest: median {np.median(ratios):.2f}, most {max(ratios):.2f}")
    return not failed and max(ratios, default=1) <= MOST_RATIO


def check_confidences() -> bool:
    return all([check_advice(0.8), check_advice(0.99)])


def counted_throws(problem: etd.Problem, stepsize: float, steps: int, runs: int = 8) -> float:
    """The share of the steps of ordinary runs that overshoot."""
    Phi, gamma, count = problem.array("features"), problem.array("gamma"), 0
    for _, piece in stream_traces(problem, TraceSettings(steps=steps, seed=SEED), range(runs)):
        change = Phi[piece.states] - (gamma[:, None] * Phi)[piece.successors]
        count += (np.abs(stepsize * piece.w * (piece.e * change).sum(axis=-1)) > 2).sum()
    return count / (steps * runs)


def check_throws() -> bool:
    """Count throws, and see how much of their time runs spend near θ* at each rate of them."""
    print("γ     λ    stepsize  α for rare  counted/predicted  per decay time  time within 5%")
    ratios = []
    for seed in range(3000, 3012):
        gamma, lambda_ = (0.7, 0.8, 0.9, 0.99)[seed % 4], (0, 0, 0.5)[seed % 3]
        problem = greedy_problem(seed, gamma, lambda_)
        found = etd.noise(problem)
        reach, limit = found.reach, found.analysis.limit_set()
        throws, rate = (
            Throws(Experiment(found.analysis), reach.eligibility_tail),
            Destination.of(limit).rate,
        )
        ratios.append(
            counted_throws(problem, 1e-4, 400_000) / 10 ** throws.log10_chance(np.r_[-4.0])[0]
        )
        for stepsize in (1e-4, 1e-5, 1e-6, 1e-7):
            logs = np.log10([stepsize])
            pull = rate * throws.tail.share_below(throws.log10_level(logs))[0]
            if (steps := round(12 / pull / stepsize)) > 3e7:
                break
            runs = etd.simulate(
                problem,
                stepsize=stepsize,
                radius=limit.radius,
                steps=steps,
                runs=16,
                record=60,
                seed=SEED,
            )
            within = (limit.distance(runs.theta[:, 20:]) <= reach.delta).mean()
            print(
                f"{gamma:<5} {lambda_:<4} {stepsize:8.0e}  1e{reach.log10_stepsize:<8.1f}"
                f"  {ratios[-1]:17.2f}  {10 ** throws.log10_per_decay(logs, rate)[0]:14.3f}"
                f"  {within:14.0%}",
                flush=True,
            )
    print(f"counted over predicted throws: from {min(ratios):.2f} to {max(ratios):.2f}")
    return min(ratios) > 1 / 3 and max(ratios) < 3


if __name__ == "__main__":
    checks = {
        "advice": check_advice,
        "others": lambda: check_advice(problems=other_cases),
        "confidences": check_confidences,
        "throws": check_throws,
    }
    sys.exit(sum(not checks[name]() for name in sys.argv[1:] or checks))
