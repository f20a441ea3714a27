"""How far a learner's θ is from the right one, along each diagnostic problem."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from etdtheory.comparison.audit import Audit
from etdtheory.display.figures import style

_FLOOR, _CEILING = 1e-17, 1e3


def draw(found: Audit, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax, (8, 4.6))
    for k, each in enumerate(found.problems):
        gaps = np.clip(np.nan_to_num(each.gaps, nan=_CEILING), _FLOOR, _CEILING)
        x = k + np.linspace(0.08, 0.92, each.steps)
        color, label = (style.BLUE, "right") if each.step is None else (style.VERMILION, "wrong")
        ax.plot(x, gaps, color=color, lw=1, label=label)
        if each.step is not None:
            ax.plot(x[each.step], gaps[each.step], "o", color=color, ms=4, label="first wrong step")
        ax.axvline(k + 1, color=style.FAINT, lw=0.8)
    ax.axhline(found.tolerance, color=style.GREY, ls="--", lw=1, label="tolerance")
    names = [fill(each.diagnostic.plan.name, 8, break_long_words=False) for each in found.problems]
    ax.set_xticks(np.arange(len(names)) + 0.5, names)
    ax.set(yscale="log", xlim=(0, len(names)), ylim=(_FLOOR / 3, _CEILING * 3))
    subject = f"{found.verdict} from" if found.wrong else found.verdict
    title = f"{style.literal(found.learner, 30)} {subject} {style.literal(found.algorithm.label)}"
    title += ": the gap at each step of each problem"
    style.label(ax, title, y="gap in θ, over its largest entry")
    style.legend(ax, below=True, columns=4)
    return ax
