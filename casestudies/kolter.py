"""Kolter's example: TD's error has a pole, and ETD's has none."""

import numpy as np
from scipy.optimize import brentq

import etdtheory as etd
from casestudies.template import Comparison, Study, new_panels
from etdtheory.display.figures import style

EPS = 0.001


def study() -> Study:
    problem = etd.load("kolter", parameters={"eps": EPS})

    def at(p: float, algorithm: str):
        return etd.analyze(problem.replace(parameters={"p": p}), algorithm)

    pole = brentq(lambda p: at(p, "td").C.item(), 0.5, 0.9, xtol=1e-14)
    near = np.geomspace(1e-5, 0.02, 12)
    chances = np.sort([*np.linspace(0.02, 0.98, 49), *(pole - near), *(pole + near)])
    panels, worst = new_panels(2), {}
    errors, pulls = panels
    for index, algorithm in enumerate(("etd", "td")):
        analyses = [at(p, algorithm) for p in chances]
        look = {"color": style.color(index), "label": analyses[0].algorithm.label}
        misses = [each.errors.d_norm for each in analyses]
        worst[algorithm] = max(misses)
        errors.plot(chances, misses, **look)
        pulls.plot(chances, [each.C.item() / each.emphasis.sum() for each in analyses], **look)
    best = [each.errors.best_d_norm for each in analyses]
    errors.plot(chances, best, ":", color=style.GREEN, label="best fit")
    errors.set_yscale("log")
    pulls.axhline(0, color=style.GREY, lw=0.8)
    for ax, title, y in (errors, "Error of θ*", "error"), (pulls, "Pull", "C per unit of emphasis"):
        ax.axvline(pole, color=style.GREY, ls="--", lw=0.8)
        style.label(ax, title, "p, the behavior's share of the first state", y)
        style.legend(ax)

    formula = (2961 + 45240 * EPS + 40400 * EPS**2) / (4141 + 84840 * EPS + 40400 * EPS**2)
    return Study(
        "How bad can TD's solution be when the features are nearly perfect?",
        panels,
        [
            "In Kolter's example one feature misses the true values, 1 and 1.05, by only "
            f"ε = {EPS}. The behavior policy spends a share p of its time in the first state.",
            f"TD's C passes through 0 at p = {pole:.6f} (right). Its solution −b/C has a pole "
            "there, so its error is as large as you like, however small ε is (left). Just below "
            "the pole TD is stable, and converges to that bad answer. Above it TD diverges.",
            "By Theorem 2.1, ETD's C is negative for every p between 0 and 1, so its solution has "
            f"no pole. Its error stays below {np.ceil(worst['etd'] * 1e4) / 1e4} at every p drawn. "
            "`etdtheory scan kolter --over p --algorithm td` finds the pole exactly.",
        ],
        [
            Comparison("TD's pole", pole, formula, "the closed form for Kolter's 2011 example"),
            Comparison("true values v", at(0.5, "etd").values, [1, 1.05], "Kolter, 2011"),
        ],
    )
