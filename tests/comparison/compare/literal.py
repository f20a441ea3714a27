"""A comparison's figures by plain loops over each step, as an independent route."""

import numpy as np

import etdtheory as etd
from tests.gradient import METHODS, literal_steps

COLLISION = etd.load("collision")
VALUES = 0.9 ** np.arange(7, -1, -1)
VISITS = np.array([2, 4, 6, 8, 8, 4, 2, 1]) / 35
"""Both are as Ghiassian and Sutton publish them."""


def error(Phi, theta, interest=1.0):
    weights = VISITS * interest
    return np.sqrt(weights @ (Phi @ theta - VALUES) ** 2 / weights.sum())


def literal_errors(name, lambda_, alpha, Phi, steps, run, seed=0, eta=1.0, interest=None):
    """The error after each step of one run on Collision."""
    data = etd.sample(COLLISION, steps, seed, run=run)
    judged = np.ones(8) if interest is None else np.array(interest, float)
    theta, h, z, plain = np.zeros((4, Phi.shape[1]))
    gamma, F, last_rho, errors = 0.0, 0.0, 0.0, []
    for t in range(steps):
        s, rho, next_gamma = data.states[t], data.ratios[t], data.discounts[t]
        phi, next_phi, reward = Phi[s], Phi[data.states[t + 1]], data.rewards[t]
        F = gamma * last_rho * F + judged[s]
        M = lambda_ * judged[s] + (1 - lambda_) * F if name == "etd" else 1
        kept = min(last_rho, 1) / (last_rho or 1) if name == "vtrace" else 1
        z, plain = rho * (gamma * lambda_ * kept * z + M * phi), gamma * lambda_ * plain + phi
        if name in METHODS:
            given = z, plain, phi, 1, reward, next_phi, next_gamma, lambda_
            of_theta, of_h = literal_steps(name, theta, h, *given)
            if name == "proximal-gtd2":
                halfway = theta + alpha * of_theta, h + eta * alpha * of_h
                of_theta, of_h = literal_steps(name, *halfway, *given)
            theta, h = theta + alpha * of_theta, h + eta * alpha * of_h
        else:
            theta = theta + alpha * (reward + next_gamma * next_phi @ theta - phi @ theta) * z
        gamma, last_rho = next_gamma, rho
        errors.append(error(Phi, theta, judged))
    return np.array(errors)


def own_td(steps, theta, stepsize):
    z = 0
    for s in steps:
        z = s.rho * (s.gamma * s.lambda_ * z + s.phi)
        theta += stepsize * (s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta) * z
        yield theta


def draw(rng):
    return rng.permuted(np.tile([1.0, 1, 1, 0, 0, 0], (8, 1)), axis=1)
