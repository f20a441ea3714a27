"""The panels that `noise` adds under infinite variance: the far tail of F, and the trade."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from etdtheory.comparison.trade import Trade
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.display.figures import style
from etdtheory.display.figures.truncation import label_powers
from etdtheory.display.views.heavy_tails import NAMES
from etdtheory.formatting import decimal, whole


def far_tail(chances: Axes, shares: Axes, tail: Tail, steps: float) -> None:
    shown = slice(int((tail.shares < 0.999).sum()) + 1)
    levels = tail.log10_levels[shown]
    chances.plot(levels, tail.log10_chances[shown], color=style.BLUE, lw=1.4)
    shares.plot(levels, tail.shares[shown], color=style.BLUE, lw=1.4)
    met = levels[tail.log10_chances[shown] >= -math.log10(steps)].max(initial=levels[0])
    for ax in (chances, shares):
        label = f"met in {whole(round(steps))} steps"
        ax.axvspan(levels[0], met, color=style.ORANGE, alpha=0.25, lw=0, label=label)
        label_powers(ax.xaxis)
        style.legend(ax)
    label_powers(chances.yaxis)
    shares.set_ylim(0, 1.02)
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    style.label(chances, "The tail of F, past what a run meets", "level x", "chance that F > x")
    style.label(shares, "Where the mean of F lies", "level x", "E[min(F, x)], as a share of E[F]")


def bias_against_variance(ax: Axes, trade: Trade | None) -> None:
    style.label(
        ax, "Bias bought against variance saved", "variance of the average, times t", "bias"
    )
    known = [each for each in trade.settings if each.variance] if trade else []
    if trade is None or not known:
        ax.text(0.5, 0.5, "No stable setting with a\nknown variance was found.", ha="center")
        ax.set(xticks=[], yticks=[])
        return
    for k, (kind, name) in enumerate(NAMES.items()):
        if mine := [each for each in known if each.kind == kind]:
            x, y = np.array([(each.variance, each.bias) for each in mine], float).T
            ax.plot(x, y, color=style.color(k), marker=style.marker(k), ms=5, lw=1, label=name)
            for each, place in zip(mine, zip(x, y, strict=True), strict=True):
                beside = 4, 4 - 13 * (k % 2)
                ax.annotate(
                    decimal(each.value),
                    place,
                    beside,
                    textcoords="offset points",
                    size=7,
                    color=style.color(k),
                )
                if each is trade.recommended:
                    ax.plot(*place, "o", ms=13, mfc="none", color="black", label="recommended")
    label = f"accuracy {decimal(trade.accuracy)}"
    ax.axhline(trade.accuracy, color=style.GREY, ls="--", lw=1, label=label)
    ax.set_xscale("log")
    ax.margins(0.1)
    ax.set_ylim(bottom=0)
    style.legend(ax)
