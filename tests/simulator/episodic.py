"""An episodic environment and a textbook learner, neither of which knows an `end` state."""

from functools import cache

import numpy as np

import etdtheory as etd


@cache
def corridor(features=2):
    """States 0 and 4 are terminal, and moves slip. From 1 and 3 a step can end the episode, or
    lead to 2, where the next could start.
    """
    transitions = [
        {"from": s, "action": action, "to": s + way, "p": p, "reward": s + way - 1.5}
        | {"terminated": s + way in (0, 4)}
        for s in (1, 2, 3)
        for action, move in (("left", -1), ("right", 1))
        for way, p in ((move, 0.75), (-move, 0.25))
    ]
    rng = np.random.default_rng(0)
    Phi = rng.integers(1, 4, (5, features)) * (rng.random((5, features)) < 3 / features)
    keys = {"states": 5, "actions": ["left", "right"], "transitions": transitions, "features": Phi}
    keys |= {"target": [0.25, 0.75], "behavior": [0.5, 0.5], "start": [0, 0.25, 0.75, 0, 0]}
    keys |= {"gamma": [1, 0.9, 1, 0.8, 1], "lambda": [0, 0.5, 0.75, 0.25, 0]}
    return etd.Problem.from_keys(keys | {"interest": [1, 2, 1, 0.5, 1]})


def play(rng, steps, time_limit=None):
    """The corridor's episodes. Each step is (s, a, reward, next s, terminated, truncated)."""
    episodes = []
    while steps:
        s, over, episode = rng.choice([1, 2], p=[0.25, 0.75]).item(), False, []
        while steps and not over:
            action = int(rng.integers(2))
            following = s + (2 * action - 1) * (1 if rng.random() < 0.75 else -1)
            flags = following in (0, 4), len(episode) + 1 == time_limit
            episode.append((s, action, following - 1.5, following, *flags))
            s, over, steps = following, any(flags), steps - 1
        episodes.append(episode)
    return episodes


def episodes_of(data):
    """What `sample` drew from the corridor, in the form that `play` gives."""
    episodes = [[]]
    for t, ended in enumerate(data.terminated):
        following = None if ended else data.states[t + 1] + 1
        step = data.states[t] + 1, data.actions[t], data.rewards[t], following, ended, False
        episodes[-1].append(step)
        episodes += [[]] * int(ended)
    return episodes


def learn(problem, episodes, stepsize, radius=np.inf):
    """ETD(λ) on the corridor: θ before each step and after the last. `stepsize` takes t."""
    Phi = problem.expand(problem.features.floats.toarray())
    gamma, lambda_, interest = (
        problem.expand(each.floats) for each in (problem.gamma, problem.lambda_, problem.interest)
    )
    path = [np.zeros(problem.n_features)]
    for episode in episodes:
        F = e = rho = 0
        for s, action, reward, following, terminated, _ in episode:
            theta = path[-1]
            F = gamma[s] * rho * F + interest[s]
            M = lambda_[s] * interest[s] + (1 - lambda_[s]) * F
            e = lambda_[s] * gamma[s] * rho * e + M * Phi[s]
            rho = (0.5, 1.5)[action]
            onward = 0 if terminated else gamma[following] * Phi[following] @ theta
            theta = theta + stepsize(len(path) - 1) * rho * (reward + onward - Phi[s] @ theta) * e
            path.append(theta * min(1, radius / (np.linalg.norm(theta) or 1)))
    return np.array(path)
