"""The paper's formulas (2.7), (2.9) and (2.10) as printed, in SymPy: an independent route."""

from types import SimpleNamespace

import numpy as np
import sympy as sp


def literal(arrays):
    """From the arguments of `Problem.from_arrays`, as `random_arrays` gives them."""
    p, target = arrays["P"], arrays["target"][:, :, None]
    P = sp.Matrix((target * p).sum(axis=1))
    r = sp.Matrix((target * p * arrays["R"]).sum(axis=(1, 2)))
    behavior = sp.Matrix((arrays["behavior"][:, :, None] * p).sum(axis=1))
    Gamma, Lambda, interest = (sp.diag(*arrays[key]) for key in ("gamma", "lambda_", "interest"))
    Phi, I = sp.Matrix(np.array(arrays["features"])), sp.eye(len(p))

    (d,) = (behavior.T - I).nullspace()
    d /= sum(d)
    P_lambda = I - (I - P * Gamma * Lambda).inv() * (I - P * Gamma)
    r_lambda = (I - P * Gamma * Lambda).inv() * r
    m = ((interest * d).T * (I - P_lambda).inv()).T
    return SimpleNamespace(
        stationary=d,
        values=(I - P * Gamma).inv() * r,
        P_lambda=P_lambda,
        r_lambda=r_lambda,
        emphasis=m,
        C=-Phi.T * sp.diag(*m) * (I - P_lambda) * Phi,
        b=Phi.T * sp.diag(*m) * r_lambda,
        Phi=Phi,
    )
