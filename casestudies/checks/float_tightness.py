"""How far the proven thresholds |b|/c and |θ*| lie above their plain floating-point estimates.

python -m casestudies.checks.float_tightness
"""

import numpy as np

import etdtheory as etd
from casestudies.benchmarks.dense_float import dense_arrays
from casestudies.benchmarks.scale import grid, random_graph, sparse_arrays


def main() -> None:
    cases = [("dense", None, 2000)]
    for name, dynamics in (("random graph", random_graph), ("grid", grid)):
        cases += [(name, dynamics, side**2) for side in (100, 316, 1000)]
    print(
        "| Problem | States | Excess of Lemma 2.1 | Excess of the length of θ* |\n|---|---|---|---|"
    )
    for name, dynamics, states in cases:
        arrays = dense_arrays(states) if dynamics is None else sparse_arrays(dynamics, states)
        analysis = etd.analyze(etd.Problem.from_arrays(**arrays))
        c = np.linalg.eigvalsh(-(analysis.C + analysis.C.T) / 2)[0]
        excess = analysis.radius.lemma * c / np.linalg.norm(analysis.b) - 1
        length = analysis.radius.solution / np.linalg.norm(analysis.theta) - 1
        print(f"| {name} | {states:,} | {excess:.0e} | {length:.0e} |", flush=True)
        del arrays, analysis


if __name__ == "__main__":
    main()
