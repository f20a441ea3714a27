"""Eleven algorithms on the Collision task. `python -m casestudies.collision` runs it alone."""

import argparse
from collections.abc import Sequence

import numpy as np

import etdtheory as etd
from casestudies.template import Comparison, Study
from etdtheory.cli.output import progress_bar
from etdtheory.comparison import compare
from etdtheory.display.figures import style
from etdtheory.formatting import percent

PAPER = "Ghiassian and Sutton, arXiv 2106.00922"
STEPSIZES = [2.0**-k for k in range(19)]
LAMBDAS = sorted([0, 0.1, 0.2, 0.3, 0.5, 0.9, 1, *(1 - 2.0**-k for k in range(2, 7))])
ETAS = [2.0**k for k in range(-6, 9, 2)]
BETAS = [0, 0.2, 0.4, 0.6, 0.8, 1]
GRADIENT = ("tdc", "tdrc", "gtd2", "proximal-gtd2", "htd")
TOP, MIDDLE, BOTTOM = slice(2), slice(2, 8), slice(8, 11)
"""The paper's tiers, as positions in the list of algorithms."""


def draw_features(rng: np.random.Generator) -> np.ndarray:
    """Six binary features, of which three are on in each state."""
    return rng.permuted(np.tile([1, 1, 1, 0, 0, 0], (8, 1)), axis=1)


def experiment(
    stepsizes: Sequence[float] = STEPSIZES,
    lambdas: Sequence[float] = LAMBDAS,
    etas: Sequence[float] = ETAS,
    runs: int = 50,
) -> compare.Comparison:
    def tuned(name: str, option: str, values: Sequence[float]) -> str:
        return f"{name}({option}={'|'.join(f'{x:g}' for x in values)})"

    algorithms = ["etd", tuned("etd", "beta", BETAS), "td"]
    algorithms += [tuned(name, "eta", etas) for name in GRADIENT]
    algorithms += ["vtrace", "tree-backup", tuned("abtd", "xi", [2 * x for x in lambdas])]
    with progress_bar("Comparing") as progress:
        return etd.compare(
            etd.load("collision"),
            algorithms,
            stepsize=stepsizes,
            lambda_=lambdas,
            steps=20_000,
            runs=runs,
            features=draw_features,
            progress=progress,
        )


def study(found: compare.Comparison | None = None) -> Study:
    found = found or experiment()
    areas = np.array([each.area for each in found.best])
    floors = np.array([each.solution_error for each in found.best])
    # ABTD with ξ = 0 has no trace, as the others have none with λ = 0.
    untraced = [row for row in found.table if row.lambda_ == 0 or row.algorithm == "abtd(xi=0)"]
    one_step = np.array([min(x.area for x in untraced if x.entry == k) for k in range(len(areas))])
    leader = found.best[areas.argmin()]
    close = [each.algorithm for each in found.best if each is not leader and not each.is_behind]
    lost = np.mean([row.diverged > 0 for row in found.table])
    updates = len(found.table) * found.runs * found.steps

    def span(values: np.ndarray) -> str:
        return " to ".join(dict.fromkeys(f"{x:.3f}" for x in (values.min(), values.max())))

    def ranks(values: np.ndarray) -> np.ndarray:
        return np.sort(values.argsort().argsort()[BOTTOM] + 1)

    return Study(
        "Which of eleven off-policy algorithms learns the Collision task best?",
        found.plot().figure.axes,
        [
            f"This follows the study of {PAPER}. It tries 19 stepsizes 2⁻ᵏ and 12 values of λ, or "
            "of ξ for ABTD, with 8 values of η for each gradient method and 6 of β for ETD(λ,β). "
            f"Each of those {len(found.table):,} settings gets the same {found.runs} runs of "
            f"{found.steps:,} steps, which makes {updates / 1e9:.1f} billion updates. Each run has "
            "its own draw of six binary features, and draws without full rank are kept. The error "
            f"is measured at every step, and {percent(lost, 2)} of the settings diverge. To run "
            "it alone, and print all its figures, use `python -m casestudies.collision`.",
            "The expected results come from the paper's abstract, which gives three tiers and no "
            "numbers. The two emphatic methods learn fastest and reach the least errors. TD(λ) and "
            "the gradient methods depend more on λ. V-trace, Tree Backup and ABTD are no faster, "
            "and end with larger errors. The draws of features, the values of λ and the measures "
            "below are our own, and were not checked against the paper's full text.",
            "**Once λ is tuned, we do not find the first tier's lead.** On fresh runs its mean "
            f"error is {span(areas[TOP])}, against {span(areas[MIDDLE])} for the second tier. The "
            f"least is that of {leader.algorithm}"
            + f", and the paired intervals cannot tell it from {' or '.join(close)}"
            * bool(close)
            + f". At λ = 0 the first tier does lead, with {span(one_step[TOP])} against "
            f"{span(one_step[MIDDLE])}, which fits the second's greater dependence on λ. That view "
            "was chosen after seeing the results, so it is not counted as a check.",
            f"We do find the third tier behind, at {span(areas[BOTTOM])}, and the theory says why. "
            "They cut their traces even at λ = 1, where on this task they are one algorithm. The "
            f"error at their own θ* is {span(floors[BOTTOM])}, against "
            f"{span(floors[: BOTTOM.start])} for the others, so more steps could help them little.",
        ],
        [
            Comparison(f"ranks of the third tier by {what}", ranks(values), [9, 10, 11], PAPER, 0)
            for what, values in (("mean error", areas), ("error at θ*", floors))
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m casestudies.collision", description=__doc__)
    parser.add_argument("--plot", metavar="FILE", help="Draw to a .png, .pdf or .svg file.")
    parser.add_argument("--save", metavar="FILE.csv", help="Write a row for each setting.")
    asked = parser.parse_args()
    print(found := experiment())
    if asked.save:
        found.save(asked.save)
    if asked.plot:
        style.save(found.plot().figure, asked.plot)


if __name__ == "__main__":
    main()
