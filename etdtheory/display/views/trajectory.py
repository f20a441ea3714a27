"""The first steps of a sampled trajectory."""

from etdtheory.display.document import Document, Headline, Paragraph, Table
from etdtheory.display.views.runs import named
from etdtheory.formatting import count, decimal, shortened
from etdtheory.simulator import Trajectory


def describe(data: Trajectory) -> Document:
    problem, steps = data.problem, len(data.actions)
    shown, more = shortened(range(steps), 12)
    rows = [
        [
            str(t),
            problem.states[data.states[t]],
            problem.actions[data.actions[t]],
            "the episode ends" if data.terminated[t] else problem.states[data.states[t + 1]],
            *(decimal(values[t]) for values in (data.rewards, data.ratios, data.discounts)),
        ]
        for t in shown
    ]
    header = ["t", "state", "action", "next state", "reward", "ratio ρ", "next γ"]
    return [
        Headline(named(problem, f"{count(steps, 'step')} of the behavior policy.")),
        Table(rows, header, right=(0, 4, 5, 6)),
        *([Paragraph(f"… and {count(more, 'more step')}.", "quiet")] if more else []),
    ]
