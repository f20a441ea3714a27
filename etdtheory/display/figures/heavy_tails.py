"""The panels that `noise` adds under infinite variance: the far tail of F, and the trade."""

import math

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from etdtheory.comparison.trade import Trade
from etdtheory.comparison.truncation.tail import Tail
from etdtheory.display.figures import style
from etdtheory.display.figures.truncation import label_powers
from etdtheory.display.views.heavy_tails import REASONS, TRADE, name
from etdtheory.formatting import count, decimal, power_of_ten


def far_tail(chances: Axes, shares: Axes, tail: Tail, steps: float) -> None:
    shown = slice(int((tail.shares < 0.999).sum()) + 1)
    levels = tail.log10_levels[shown]
    chances.plot(levels, tail.log10_chances[shown], color=style.BLUE, lw=1.4)
    shares.plot(levels, tail.shares[shown], color=style.BLUE, lw=1.4)
    met = levels[tail.log10_chances[shown] >= -math.log10(steps)].max(initial=levels[0])
    for ax in (chances, shares):
        label = f"met in {power_of_ten(math.log10(steps))} steps"
        ax.axvspan(levels[0], met, color=style.ORANGE, alpha=0.25, lw=0, label=label)
        label_powers(ax.xaxis)
        style.legend(ax)
    label_powers(chances.yaxis)
    shares.set_ylim(0, 1.02)
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    style.label(chances, "The far tail of F", "level x", "chance that F > x")
    style.label(
        shares, "Where the mean of F lies", "level x", "share of the mean left if F is cut at x"
    )


def remedies(ax: Axes, trade: Trade | None) -> None:
    """A row for each setting, since their biases are often alike, or all 0."""
    style.label(ax, TRADE, "distance from θ*")
    if trade is None or not trade.settings:
        ax.text(0.5, 0.5, "No setting was tried.", ha="center")
        ax.set(xticks=[], yticks=[])
        return
    widest = max(trade.accuracy, *(each.within or 0 for each in trade.settings))
    for row, each in enumerate(trade.settings):
        words, color = REASONS[each.reason or "no stepsize"], style.GREY
        if (advice := each.advice) is not None:
            words = count(advice.steps, "step")
            color = style.INK
            ax.barh(row, advice.accuracy, 0.6, color=style.SKY, alpha=0.5, label="room for noise")
            ax.barh(row, each.bias or 0, 0.6, color=style.BLUE, label="bias")
        weight = "bold" if each is trade.best else "normal"
        words += " (recommended)" * (each is trade.best)
        ax.text(1.05 * widest, row, words, size=7, va="center", color=color, weight=weight)
    label = f"accuracy {decimal(trade.accuracy)}"
    ax.axvline(trade.accuracy, color=style.GREY, ls="--", lw=1, label=label)
    names = [name(each) for each in trade.settings]
    ax.set_yticks(range(len(names)), names)
    ax.set_xticks([x for x in MaxNLocator(2).tick_values(0, widest) if x <= 1.001 * widest])
    ax.set(xlim=(0, 2.6 * widest), ylim=(len(names) - 0.4, -0.6))
    style.legend(ax, below=True)
