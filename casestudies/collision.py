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
        return f"{name}({option}={'|'.join(map(str, values))})"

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

    def ranks(values: np.ndarray, tier: slice) -> np.ndarray:
        return np.sort(values.argsort().argsort()[tier] + 1)

    return Study(
        "Which of eleven off-policy algorithms learns the Collision task best?",
        found.plot().figure.axes,
        [
            f"This repeats the study of {PAPER}. It tries 19 stepsizes 2⁻ᵏ and 12 values of λ, or "
            "of ξ for ABTD, with 8 values of η for each gradient method and 6 of β for ETD(λ,β). "
            f"Each of those {len(found.table):,} settings gets the same {found.runs} runs of "
            f"{found.steps:,} steps, which makes {updates / 1e9:.1f} billion updates. Each run has "
            "its own draw of six binary features, and draws without full rank are kept. The error "
            f"is measured at every step, and {percent(lost, 2)} of the settings diverge. To run "
            "it alone, and print all its figures, use `python -m casestudies.collision`.",
            "The paper finds three tiers: the two emphatic methods; then TD(λ) and the gradient "
            "methods, which depend more on λ; and then V-trace, Tree Backup and ABTD. Here, at "
            f"λ = 0, the least mean error is {span(one_step[TOP])} for the first tier, and "
            f"{span(one_step[MIDDLE])} for the second. With λ tuned and on fresh runs, little "
            f"separates them: {span(areas[TOP])} against {span(areas[MIDDLE])}. The least is "
            f"that of {leader.algorithm}"
            + f", and the paired intervals cannot tell it from {' or '.join(close)}" * bool(close)
            + ". So what the emphatic methods gain is that λ hardly needs tuning.",
            f"The third tier stays at {span(areas[BOTTOM])}, and the theory says why. Those three "
            "cut their traces even at λ = 1, where on this task they are one algorithm. The error "
            f"at their own θ* is {span(floors[BOTTOM])}, against {span(floors[: BOTTOM.start])} "
            "for the others, so more steps could help them little.",
        ],
        [
            Comparison("ranks of the first tier at λ = 0", ranks(one_step, TOP), [1, 2], PAPER, 0),
            Comparison("ranks of the third tier", ranks(areas, BOTTOM), [9, 10, 11], PAPER, 0),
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
