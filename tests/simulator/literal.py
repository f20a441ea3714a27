"""The paper's recursions written out one step at a time, as an independent route."""

import numpy as np


def literal_run(
    problem,
    data,
    stepsize,
    radius=None,
    algorithm="etd",
    beta=None,
    truncate=None,
    K=None,
    psi="scale",
    theta0=None,
    e0=None,
    F0=None,
):
    """F, M, e and θ at every state of the trajectory `data`. `stepsize` is a function of t."""
    Phi = problem.features.floats.toarray()
    gamma, lambda_, i = problem.gamma.floats, problem.lambda_.floats, problem.interest.floats
    decay = gamma if beta is None else np.where(gamma > 0, beta, 0)
    if algorithm == "td":
        decay, i = np.zeros_like(gamma), np.ones_like(gamma)

    def project(x):
        length = np.linalg.norm(x)
        return x * radius / length if radius and length > radius else x

    def truncated(x):
        if psi == "clip":
            return np.clip(x, -K, K)
        length, most = np.linalg.norm(x), np.sqrt(len(x)) * K
        return x * most / length if length > most else x

    S, rho = data.states, data.ratios
    F = [i[S[0]] if F0 is None else F0]
    for t in range(1, len(S)):
        F.append(decay[S[t]] * rho[t - 1] * F[-1] + i[S[t]])
    M = lambda_[S] * i[S] + (1 - lambda_[S]) * F
    e = [M[0] * Phi[S[0]] if e0 is None else np.array(e0, dtype=float)]
    for t in range(1, len(S)):
        e.append(lambda_[S[t]] * gamma[S[t]] * rho[t - 1] * e[-1] + M[t] * Phi[S[t]])
    theta = [project(problem.theta0.floats if theta0 is None else np.array(theta0, dtype=float))]
    for t in range(len(S) - 1):
        x = theta[-1]
        delta = data.rewards[t] + gamma[S[t + 1]] * Phi[S[t + 1]] @ x - Phi[S[t]] @ x
        Y = (truncated(e[t]) if truncate == "trace" else e[t]) * rho[t] * delta
        theta.append(project(x + stepsize(t) * (truncated(Y) if truncate == "increment" else Y)))
    return np.array(F), M, np.array(e), np.array(theta)
