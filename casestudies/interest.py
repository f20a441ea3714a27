"""Interest: choosing which states to get right."""

import numpy as np

import etdtheory as etd
from casestudies.template import Comparison, Study, new_panels
from etdtheory.display.figures import style
from etdtheory.display.figures.states import fits, weights
from etdtheory.formatting import vector

BOOK = "Sutton and Barto, Example 9.4"


def study() -> Study:
    problem = etd.load("interest")
    analysis = etd.analyze(problem)
    panels = shares, values, dial = new_panels(3, height=4.2)
    weights(shares, analysis)
    fits(values, analysis)

    others = np.linspace(0, 1, 21).round(2)
    solutions = [etd.analyze(problem.replace(interest=[1, i, i, i])).theta for i in others]
    misses = np.abs(solutions @ problem.features.floats.T - analysis.values)
    for state, name in enumerate(problem.states[:4]):
        dashes = ("-", "--", ":", "-.")[state]
        dial.plot(others, misses[:, state], dashes, color=style.color(state), label=name)
    style.label(dial, "Sharing the interest", "interest in b, c and d", "error at the state")
    style.legend(dial, below=True, columns=4)

    return Study(
        "Which states should the approximation get right?",
        panels,
        [
            "Four states in a line have the values 4, 3, 2 and 1. The first two share one weight "
            "and the last two another, so something has to be wrong. Only the first state, a, is "
            "of interest.",
            "Its update is a two-step return, which leans on the estimate of c. Emphasis follows "
            "that dependence: c is emphasized although nobody asked about it, and b and d are not "
            f"(left). ETD finds θ* = {vector(analysis.theta)}, exact at both (middle).",
            "Its error over all the states is larger than TD's, and that is the bargain. As the "
            f"other states gain interest, the error at a rises from 0 to {misses[-1, 0]:.2f} "
            "(right). Interest says where the errors should go; it does not remove them.",
        ],
        [
            Comparison("true values v", analysis.values[:4], [4, 3, 2, 1], BOOK),
            Comparison("ETD's θ*", analysis.theta, [4, 2], BOOK),
        ],
    )
