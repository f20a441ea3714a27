"""Learners as users write them, from the papers' formulas. A bug is planted by editing the text."""

import numpy as np

OUTSIDE = """
def mine(steps, theta, stepsize):
    F, e, old_rho, old = 0.0, np.zeros_like(theta), 1.0, steps[0]
    for t, s in enumerate(steps):
        rho, i, lam, gamma = s.rho, s.interest, s.lambda_, s.gamma
        F = gamma * old_rho * F + i
        M = lam * i + (1 - lam) * F
        e = lam * gamma * old_rho * e + M * s.phi
        delta = s.reward + s.next_gamma * s.next_phi @ theta - s.phi @ theta
        theta += stepsize * rho * delta * e
        theta = project(theta)
        old_rho, old = rho, s
        yield theta
"""

INSIDE = """
def mine(steps, theta, stepsize):
    F = z = old_rho = 0
    for s in steps:
        F = s.interest + s.gamma * old_rho * F
        M = F + s.lambda_ * (s.interest - F)
        z = s.rho * (s.gamma * s.lambda_ * z + M * s.phi)
        delta = s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta
        theta = project(theta + stepsize * delta * z)
        old_rho = s.rho
        yield theta
"""

WEIGHTED = """
def mine(steps, theta, stepsize):
    e = c = 0
    for s in steps:
        e = s.gamma * s.lambda_ * c * e + s.phi
        delta = s.reward + (s.next_gamma * s.next_phi - s.phi) @ theta
        theta = project(theta + stepsize * s.rho * delta * e)
        c = s.rho
        yield theta
"""

GRADIENT = """
def mine(steps, theta, stepsize):
    h, z, plain = np.zeros((3, len(theta)), theta.dtype)
    for s in steps:
        z = s.rho * (s.gamma * s.lambda_ * z + s.phi)
        plain = s.gamma * s.lambda_ * plain + s.phi
        change = s.phi - s.next_gamma * s.next_phi

        def at(theta, h):
            td = (s.reward - change @ theta) * z
            correction = s.next_gamma * (1 - s.next_lambda) * (z @ h) * s.next_phi
            fit = (s.phi @ h) * s.phi
            return td - correction, td - fit

        first, second = at(theta, h)
        theta, h = theta + stepsize * first, h + ETA * stepsize * second
        yield theta
"""

_TDC = "td - correction, td - fit"
_GTD2 = {_TDC: "fit - correction, td - fit"}
_HALF = "at(theta + stepsize * at(theta, h)[0], h + ETA * stepsize * at(theta, h)[1])"
_CAPPED = {"old_rho, old = rho": "old_rho, old = min(rho, 1)"}
_WINDOW = {
    "    for t, s": "    terms = []\n    for t, s",
    "F = gamma * old_rho * F + i": "terms = [gamma * old_rho * x for x in terms[-3:]] + [i]; "
    "F = sum(terms)",
}
RIGHT = {
    "etd": (OUTSIDE, {}),
    "etd(beta=0.5)": (OUTSIDE, {"F = gamma *": "F = (0.5 if gamma else 0) *"}),
    "etd(ceiling=1)": (OUTSIDE, _CAPPED),
    "etd(window=3)": (OUTSIDE, _WINDOW),
    "etd(interest=false)": (OUTSIDE, {"s.interest": "1"}),
    "td": (WEIGHTED, {}),
    "td(interest=true)": (WEIGHTED, {"e + s.phi": "e + s.interest * s.phi"}),
    "vtrace(ceiling=2)": (WEIGHTED, {"c = s.rho": "c = min(s.rho, 2)"}),
    "tree-backup": (WEIGHTED, {"c = s.rho": "c = s.pi"}),
    "abtd(xi=1.5)": (
        WEIGHTED,
        {"c = s.rho": "c = s.pi * min(1.5, 1 / max(s.pi, s.mu))", "s.lambda_ * ": ""},
    ),
    "tdc": (GRADIENT, {}),
    "tdc(eta=256)": (GRADIENT, {"ETA": "256"}),
    "tdrc(eta=4)": (GRADIENT, {_TDC: f"{_TDC} - h", "ETA": "4"}),
    "gtd2": (GRADIENT, _GTD2),
    "gtd2(eta=1/64)": (GRADIENT, _GTD2 | {"ETA": "(1 / 64)"}),
    "proximal-gtd2": (GRADIENT, _GTD2 | {"= at(theta, h)": f"= {_HALF}"}),
    "htd": (GRADIENT, {_TDC: "td + (z - plain) @ h * change, td - plain @ h * change"}),
}
"""For each algorithm, a text and the edits that make it right."""


def edited(text, edits):
    for old, new in edits.items():
        assert old in text, old
        text = text.replace(old, new)
    return text


def learner(text, edits=None, radius=None):
    def project(theta):
        length = np.linalg.norm(theta)
        return theta * (radius / length) if radius and length > radius else theta

    names = {"np": np, "project": project, "ETA": 1}
    exec(edited(text, edits or {}), names)
    return names["mine"]


def right(algorithm, edits=None, radius=None):
    """The right learner, with any further edits."""
    return learner(edited(*RIGHT[algorithm]), edits, radius)


def in_float32(mine):
    def single(steps, theta, stepsize):
        rounded = [s._make(map(np.float32, s)) for s in steps]
        for each in mine(rounded, np.float32(theta), np.float32(stepsize)):
            assert each.dtype == np.float32
            yield each

    return single
