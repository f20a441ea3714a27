"""What `radius --log` shows."""

from etdtheory.display.document import Document, Headline, Paragraph, Table
from etdtheory.formatting import count, decimal, percent, rounded_up
from etdtheory.theory.thresholds.logged import SHORT_LOG, SafeRadius

_DIGITS = 4


def describe(found: SafeRadius) -> Document:
    radius = rounded_up(found.radius, _DIGITS)
    facts = [
        f"a log of {count(found.rows, 'step')}, {count(found.n_features, 'feature')}",
        f"γ ≤ {decimal(found.gamma, 15)}",
        f"|expected reward| ≤ {decimal(found.reward_bound, 15)}",
    ]
    allowance = percent((found.sigma / found.sigma_below) ** 0.5 - 1, 2)
    rows = [
        [radius, "any target", "above this, no reflection for any target policy or λ"],
        [rounded_up(found.lemma, _DIGITS), "Lemma 2.1", "above this, Theorems 3.1–3.8 apply too"],
        [
            rounded_up(found.estimate, _DIGITS),
            "estimate",
            f"the first, before an allowance of {allowance} for sampling",
        ],
    ]
    short = f" It is larger under {SHORT_LOG:,} steps, as such a log may be of one region only."
    return [
        Headline(
            f"Estimate: a radius above {radius} serves ETD(λ) for every λ, and every target policy "
            "that the behavior covers.",
            "unsure",
        ),
        Paragraph(" | ".join(facts), "quiet"),
        Table(rows, right=(0,)),
        Paragraph(
            "These are estimates, not proofs, and go beyond the paper. The allowance respects the "
            f"correlation between steps.{short * (found.rows < SHORT_LOG)} It cannot cover every "
            "region that the behavior spends much time in and this log never entered.",
            "quiet",
        ),
    ]
