"""Checks a certificate from etdtheory:  python checker.py FILE.json

It prints what it has proven, and exits with 0 only if that is every claim. It solves no equation:
the evidence holds each solution, and this file puts it back in, with exact fractions. A false or
damaged certificate ends in a failed `require`, or in an error, and either way in status 1.

The objects are those of Yu, arXiv 1511.07471. An algorithm has weights u, c and w, which in the
paper are all pi/mu, the target's chance of the action over the behavior's. P_x and r_x are the
behavior's transition matrix and expected reward with each step weighted by x, so in the paper they
are the target's P and r, and beta is gamma. With G, L and M the diagonal matrices of gamma, lambda
and m, d the behavior's stationary distribution, i the interest, and ' for the transpose:

    f = d i + beta P_u' f        m = lambda d i + (1 - lambda) f
    [C  b] = Phi' M X            (I - P_c G L) X = [(P_w G - diag(P_w 1)) Phi   r_w]

This is (2.9) and (2.10) with the inverses multiplied out. W is the span of the features of the
states with m > 0, and W-perp is its orthogonal complement.

Part 1 is the proof, and part 2 its linear algebra. Part 3 turns the file into matrices.
"""

import json
import re
import sys
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from math import lcm
from operator import ge, lt, mul
from typing import Any

Vector = list[Any]  # Of fractions and whole numbers. No float is ever made.
Matrix = list[Vector]  # Its rows.
Findings = Iterator[tuple[str, Any, str]]  # A claim's name, its proven value, and that in words.
# P and r are looked up by "target", "behavior", "u", "c" or "w". The rest are lists by state.
Model = namedtuple("Model", "P r gamma lam beta interest Phi names window uncovered")
CLAIMS = """termination irreducibility coverage features rank definiteness definite_on_span solution
    theta c radius"""


# ---- 1. The proof


def prove(certificate: dict) -> list[str]:
    """Return a sentence for each thing proven, if the claims are exactly those things."""
    known(certificate, "format release problem algorithm claims evidence")
    require(certificate["format"] == 1, "the certificate has format 1, which this checker reads")
    claims, evidence = certificate["claims"], certificate["evidence"]
    model, said = read_model(certificate["problem"], certificate["algorithm"])
    findings = [termination(model, evidence), *behavior(model)]
    if findings[0][1] == findings[1][1] == "holds":  # Otherwise C need not exist.
        findings += about_C(model, claims, evidence)
    proven = dict.fromkeys(CLAIMS.split()) | {name: value for name, value, _ in findings}
    for name in proven | claims:
        require(json.dumps(claims[name]) == json.dumps(proven[name]), f"the claim on {name} holds")
    return said + [sentence for _, _, sentence in findings]


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"it is not shown that {what}")


def termination(model: Model, evidence: dict) -> tuple[str, str, str]:
    """Assumption 2.1(i) says that P G has spectral radius < 1. The traces' means need the like.

    For A >= 0 that holds if Ax < x for some x > 0, and fails if Ax >= x for some nonzero x >= 0.
    """
    P, N = model.P, len(model.Phi)
    each = {"P G": scaled(P["target"], model.gamma)}
    each["P_c G L"] = scaled(P["c"], times(model.gamma, model.lam))
    if model.window is None:  # With a window, f is a finite sum.
        each["P_u beta"] = scaled(P["u"], model.beta)
    if "fading" in evidence:
        for (name, A), x in zip(each.items(), matrix(evidence["fading"], N), strict=True):
            require(min(x) > 0 and all(map(lt, apply(A, x), x)), f"{name} fades")
        return "termination", "holds", "Assumption 2.1(i) holds, and the traces' means fade."
    ((name, x),) = evidence["lasting"].items()
    x = rates(x, N)
    require(any(x) and all(map(ge, apply(each[name], x), x)), f"{name} lasts")
    what = "Assumption 2.1(i) fails" if name == "P G" else "A trace's mean need not fade"
    return "termination", "fails", f"{what}: {name} has spectral radius >= 1."


def behavior(model: Model) -> Findings:
    """Assumption 2.1(ii) needs no evidence: the first state must reach all, and be reached."""
    arrows = [(s, t) for s, row in enumerate(model.P["behavior"]) for t, p in enumerate(row) if p]
    joined = reached([0], arrows) & reached([0], [(t, s) for s, t in arrows])
    apart = [(model.names[0], name) for s, name in enumerate(model.names) if s not in joined]
    for name, part, faults in (
        ("irreducibility", "is irreducible", apart),
        ("coverage", "covers the target", model.uncovered),
    ):
        verdict, place = ("fails", f" at {faults[0]!a}") if faults else ("holds", "")
        yield name, verdict, f"Assumption 2.1(ii), that the behavior {part}, {verdict}{place}."


def mean_update(model: Model, evidence: dict) -> tuple[Vector, Matrix, Vector]:
    """m, C and b. By what has been proven, the equations of d, f and X have one solution each."""
    P, N, columns = model.P, len(model.Phi), transpose(model.Phi)
    d = vector(evidence["d"], N)
    require(apply(transpose(P["behavior"]), d) == d and sum(d) == 1, "d is stationary")
    di, carry = times(d, model.interest), transpose(scaled(P["u"], model.beta))
    if model.window is None:
        f = vector(evidence["f"], N)
        require(f == plus(di, apply(carry, f)), "f meets its equation")
    else:
        f = di
        for _ in range(model.window):
            f = plus(di, apply(carry, f))
    m = plus(times(model.lam, di), times([1 - x for x in model.lam], f))

    left = less_diagonal(scaled(P["c"], times(model.gamma, model.lam)), [1] * N)  # P_c G L - I
    right = less_diagonal(scaled(P["w"], model.gamma), apply(P["w"], [1] * N))
    X = transpose(matrix(evidence["X"], len(columns) + 1, N))
    sums = map(plus, dots(X, left), [*dots(columns, right), model.r["w"]])
    require(not any(map(any, sums)), "X meets its equation")
    *C, b = dots(scaled(X, m), columns)
    return m, transpose(C), b


def about_C(model: Model, claims: dict, evidence: dict) -> Findings:
    """Assumption 2.2, the sign of C, theta, c and the radius."""
    m, C, b = mean_update(model, evidence)
    n, emphasized = len(b), [row for row, weight in zip(model.Phi, m, strict=True) if weight > 0]
    Z = null_space(gram(emphasized, n), evidence["span"])  # Its rows span W-perp.
    rank, verdict = n - len(Z), "fails" if Z else "holds"
    yield "features", verdict, f"Assumption 2.2 {verdict}."
    yield "rank", rank, f"The features of the states with m > 0 span W, of dimension {rank}."

    S = [[-x / 2 for x in row] for row in map(plus, C, transpose(C))]
    if "ascent" in evidence:
        x, on_span = vector(evidence["ascent"], n), False
        require(dot(x, apply(C, x)) > 0, "x'Cx > 0")
        yield "definiteness", "neither", f"C is not negative semidefinite, as {show(x)} shows."
    else:
        # A z in W-perp has z'C = 0, so z'Sz = 0. As S >= 0, then Sz = 0, and so Cz = 0 too.
        flat = null_space(S, evidence["sign"])
        on_span = len(flat) == len(Z)
        sign, more = ("semidefinite", ", but not definite") if flat else ("definite", "")
        yield "definiteness", sign, f"C is negative {sign}{more}."
    both = "C is negative definite on W with 0 on W-perp."
    yield "definite_on_span", on_span, both if on_span else f"It is false that {both}"

    if claims["solution"] == "none":
        y = vector(evidence["obstacle"], n)
        require(not any(apply(transpose(C), y)) and dot(y, b), "y'C = 0 and y'b != 0")
        yield "solution", "none", "C theta + b = 0 has no solution."
        return
    theta = vector(claims["theta"], n)
    require(not any(plus(apply(C, theta), b)), "C theta + b = 0")
    yield "theta", claims["theta"], f"theta = {show(theta)} solves C theta + b = 0."
    if claims["solution"] == "unique":
        require(not any(apply(Z, theta)), "theta lies in W")
        require(on_span or not null_space(gram([*C, *Z], n), evidence["kernel"]), "it is unique")
        yield "solution", "unique", "It is the only solution" + (" in W." if Z else ".")
    else:
        kernel = null_space(gram(C, n), evidence["kernel"])
        require(kernel and not any(apply(kernel, theta)), "it is the shortest of many")
        yield "solution", "shortest", "It is the shortest of many solutions."

    if on_span and rank:
        # S - cI >= 0 on some subspace as large as W, so that many eigenvalues of S are >= c. They
        # are those on W, since S is 0 on W-perp.
        c, radius = number(claims["c"]), number(claims["radius"])
        T = matrix(evidence["floor"], n, rank)
        require(c > 0 and min(margins(less_diagonal(S, [c] * n), T)) >= 0, "c is a lower bound")
        yield "c", claims["c"], f"x'Cx <= -c |x|^2 for all x in W, with c = {show([c])}."
        require(radius >= 0 and (radius * c) ** 2 >= dot(b, b), "radius >= |b|/c")
        yield "radius", claims["radius"], f"Lemma 2.1's |b|/c is at most {show([radius])}."


# ---- 2. Linear algebra


def null_space(A: Matrix, evidence: dict) -> Matrix:
    """Prove a symmetric A positive semidefinite, and return a basis of its null space."""
    null, positive = matrix(evidence["null"], len(A)), matrix(evidence["positive"], len(A))
    require(independent(null) and not any(map(any, dots(null, A))), "the null vectors give 0")
    require(all(x > 0 for x in margins(A, positive)), "the matrix is positive on the rest")
    require(len(null) + len(positive) == len(A), "the two bases fill the space")
    return null


def margins(A: Matrix, T: Matrix) -> Vector:
    """How far each diagonal entry of T A T' exceeds the rest of its row, for a symmetric A.

    If all are > 0, or >= 0, then so is x'Ax for each x != 0 that T's rows span (Gershgorin).
    """
    require(independent(T), "the rows of a basis are independent")
    rows, ones = dots(dots(T, A), T), [1] * len(T)
    return [row[k] + abs(row[k]) - dot(list(map(abs, row)), ones) for k, row in enumerate(rows)]


def independent(vectors: Matrix) -> bool:
    """True if each vector is nonzero in a place where all those before it are 0."""
    places = [{j for j, x in enumerate(v) if x} for v in vectors]
    return all(own.difference(*places[:k]) for k, own in enumerate(places))


def gram(A: Matrix, n: int) -> Matrix:
    """A'A, which has the null space of A."""
    columns = [[row[j] for row in A] for j in range(n)]
    return dots(columns, columns)


def dots(A: Matrix, B: Matrix) -> Matrix:
    """A B', which holds each row of A times each row of B. Whole numbers make the sums quick."""

    def whole(row: Vector) -> tuple[list[int], int]:
        scale = lcm(*{x.denominator for x in row})
        return [x.numerator * (scale // x.denominator) for x in row], scale

    right = list(map(whole, B))
    return [[Fraction(sum(map(mul, a, b)), s * t) for b, t in right] for a, s in map(whole, A)]


def apply(A: Matrix, x: Vector) -> Vector:
    return dots([x], A)[0]


def dot(x: Vector, y: Vector) -> Fraction:
    return dots([x], [y])[0][0]


def times(x: Vector, y: Vector) -> Vector:
    return [a * b for a, b in zip(x, y, strict=True)]


def plus(x: Vector, y: Vector) -> Vector:
    return [a + b for a, b in zip(x, y, strict=True)]


def transpose(A: Matrix) -> Matrix:
    return [list(column) for column in zip(*A, strict=True)]


def scaled(A: Matrix, x: Vector) -> Matrix:
    """A diag(x)."""
    return [times(row, x) for row in A]


def less_diagonal(A: Matrix, x: Vector) -> Matrix:
    """A - diag(x)."""
    return [[*row[:k], row[k] - x[k], *row[k + 1 :]] for k, row in enumerate(A)]


def reached(sources: Any, arrows: list) -> set:
    found = set(sources)
    while new := {head for tail, head in arrows if tail in found} - found:
        found |= new
    return found


# ---- 3. Reading the problem and the algorithm

END = ("end",)  # The state that joins episodes. Any other is (state,) or (state, action).
Step = namedtuple("Step", "source to p reward pi mu")
KEYS = "format name states actions transitions target behavior gamma lambda interest features start"
KEYS += " values unreached description notes theta0"  # No claim depends on the last three.
OPTIONS = {"etd": "ceiling beta window", "td": "", "vtrace": "ceiling", "tree-backup": "",
           "abtd": "xi", "own": "u c w beta window"}  # fmt: skip


def read_model(problem: dict, algorithm: dict) -> tuple[Model, list[str]]:
    """The model, and sentences that say what it is."""
    known(problem, KEYS)
    known(algorithm, "name interest " + OPTIONS[algorithm["name"]])
    require(problem["format"] == 2, "the problem has format 2, which this checker reads")
    names, start, steps, uncovered = read_steps(problem)
    S, n, name = len(problem["states"]), len(problem["features"][0]), algorithm["name"]
    features = dict(zip(names, matrix(problem["features"], n), strict=True))
    nodes, first = list(start), [x for x, p in start.items() if p]
    episodic = any("terminated" in record for record in problem["transitions"])
    if first and (episodic or problem.get("unreached") != "keep"):
        nodes = sorted(reached(first, [step[:2] for step in steps]) - {END})
    size = f"{len(nodes)} states, {n} features"
    said = [f"Problem {json.dumps(problem['name'])}: {size}. Algorithm: {json.dumps(algorithm)}"]
    if dropped := [names[x] for x in names if x not in nodes]:
        said += [f"The chain leaves out what no run meets: {dropped!a}."]

    interest = {"used": rates(problem["interest"], S), "ignored": [1] * S}[algorithm["interest"]]
    by_state = rates(problem["gamma"], S, 1), rates(problem["lambda"], S, 1), interest
    table = [[*(each[x[0]] for each in by_state), features[x], names[x]] for x in nodes]
    if episodic:
        said += ["One more state, with gamma = 0, no interest and no features, joins episodes."]
        nodes, table = [*nodes, END], [*table, [0, 0, 0, [0] * n, "end"]]
        steps += [Step(END, x, start[x], 0, 1, 1) for x in first]
    gamma, lam, interest, Phi, labels = transpose(table)

    N, place = len(nodes), {x: k for k, x in enumerate(nodes)}
    shares = {x: read_weight(algorithm, x) for x in ("target", "behavior", "u", "c", "w")}
    P, r = {x: [[0] * N for _ in nodes] for x in shares}, {x: [0] * N for x in shares}
    for source, to, p, reward, pi, mu in (step for step in steps if step.source in place):
        for x, share in shares.items():
            weight = p if source == END else p * share(pi, mu)
            P[x][place[source]][place[to]] += weight
            r[x][place[source]] += weight * reward
    require(set(apply(P["target"] + P["behavior"], [1] * N)) == {1}, "both chains are stochastic")

    beta = gamma if name in ("etd", "own") else [0] * N
    if "beta" in algorithm:  # A single beta applies where gamma > 0.
        beta, single = rates(algorithm["beta"], N, 1), isinstance(algorithm["beta"], str)
        beta = times(beta, [g > 0 for g in gamma]) if single else beta
    window = int(algorithm["window"], 10) if "window" in algorithm else None
    require(window is None or 0 <= window <= 100_000, "the window is from 0 to 100,000")
    lam = [1] * N if name == "abtd" else lam
    return Model(P, r, gamma, lam, beta, interest, Phi, labels, window, uncovered), said


def read_steps(problem: dict) -> tuple[dict, dict, list[Step], list]:
    """A name for each row of features, each state's chance to start, steps, uncovered actions."""
    states, actions = problem["states"], problem["actions"]
    require(all(x == list(dict.fromkeys(x)) for x in (states, actions)), "the names are distinct")
    pi, mu = (matrix(problem[x], len(actions), len(states)) for x in ("target", "behavior"))
    start = vector(problem.get("start", ["0"] * len(states)), len(states))
    for row in *pi, *mu, start:  # A row of zeros is for a state with no actions, or for no start.
        require(min(row) >= 0 and sum(row) in (0, 1), "each policy and start is a distribution")
    outcomes: dict = {}
    for record in problem["transitions"]:
        ends = record.get("terminated") is True
        known(record, "from action p reward reward_sd " + ("terminated" if ends else "to"))
        to = END if ends else (states.index(record["to"]),)
        choice = states.index(record["from"]), actions.index(record["action"])
        outcomes.setdefault(choice, []).append((to, number(record["p"]), number(record["reward"])))
    for _, chances, _ in map(transpose, outcomes.values()):
        require(min(chances) > 0 and sum(chances) == 1, "each action has a distribution")
    taken = [(s, a) for s, row in enumerate(map(plus, pi, mu)) for a, x in enumerate(row) if x]
    uncovered = [(states[s], actions[a]) for s, a in taken if not mu[s][a] and any(mu[s])]

    if "values" not in problem:
        names: dict = {(s,): name for s, name in enumerate(states)}
        steps = [Step((s,), to, p, r, pi[s][a], mu[s][a]) for s, a in taken
                 for to, p, r in outcomes[s, a]]  # fmt: skip
        return names, dict(zip(names, start, strict=True)), steps, uncovered

    # For action values the states are pairs (s, a), and a step ends with the next action.
    require(problem["values"] == "action", "the values are those of actions")
    names = {(s, a): f"{states[s]}, {actions[a]}" for s, a in sorted(outcomes)}
    entered: dict = defaultdict(list, {END: [(END, 1, 1)]})
    for s, a in taken:
        entered[s,].append(((s, a), pi[s][a], mu[s][a]))
    steps = [Step(x, y, p, r, *chances) for x in taken for to, p, r in outcomes[x]
             for y, *chances in entered[to]]  # fmt: skip
    return names, {(s, a): start[s] * mu[s][a] for s, a in taken}, steps, uncovered


def read_weight(algorithm: dict, x: str) -> Callable:
    """The function of pi and mu that gives mu times the weight x."""
    name = algorithm["name"]
    if x in algorithm:
        table = without_repeats([((pi, mu), value) for pi, mu, value in matrix(algorithm[x], 3)])
        require(min(table.values()) >= 0, "no weight is below 0")
        return lambda pi, mu: mu and mu * table[pi, mu]
    if x in ("u", "c") and (name == "vtrace" or "ceiling" in algorithm):
        (ceiling,) = rates(algorithm["ceiling"], 1)
        return lambda pi, mu: min(pi, mu * ceiling)
    if x == "c" and name == "abtd":
        (xi,) = rates(algorithm["xi"], 1)
        return lambda pi, mu: mu * pi * min(xi, Fraction(1) / max(pi, mu))
    if x == "c" and name == "tree-backup":
        return lambda pi, mu: mu * pi
    return lambda pi, mu: mu if x == "behavior" else pi


def known(table: Any, keys: str) -> None:
    require(set(table) <= set(keys.split()), f"{list(table)} are all among: {keys}")


def without_repeats(pairs: list) -> dict:
    require(len(dict(pairs)) == len(pairs), "each key occurs once")
    return dict(pairs)


def number(text: str) -> Fraction:
    require(re.fullmatch("-?[0-9]+(/[0-9]+)?", text), "each number is a fraction in text")
    return Fraction(*map(integer, text.split("/")))


def integer(text: str) -> int:
    """In halves, since exact answers can have more digits than int() will read at once."""
    if (half := len(text) // 2) < 300:
        return int(text)
    return integer(text[:-half]) * 10**half + integer(text[-half:]) * (-1 if "-" in text else 1)


def vector(texts: Any, size: int) -> Vector:
    require(isinstance(texts, list) and len(texts) == size > 0, f"a vector has {size} entries")
    return [number(text) for text in texts]


def matrix(rows: Any, width: int, height: int | None = None) -> Matrix:
    require(isinstance(rows, list) and height in (None, len(rows)), "a matrix has all its rows")
    return [vector(row, width) for row in rows]


def rates(given: Any, size: int, most: int | None = None) -> Vector:
    """A number from 0 up for each state, or one for all."""
    values = vector([given] * size if isinstance(given, str) else given, size)
    require(min(values) >= 0 and (most is None or max(values) <= most), "each number is in range")
    return values


def show(values: Vector) -> str:
    """Fractions if they are short, and otherwise decimals, with ~ before any that is rounded."""

    def text(x: Fraction) -> str:
        near = Decimal(x.numerator) / x.denominator
        short = abs(x.numerator) * x.denominator < 10**16 and len(str(x)) < 16
        return str(x) if short else "~" * (Fraction(near) != x) + str(near)

    return text(values[0]) if len(values) == 1 else f"({', '.join(map(text, values))})"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python checker.py FILE.json")
    try:
        with open(sys.argv[1], encoding="utf-8-sig") as file:
            sentences = prove(json.load(file, object_pairs_hook=without_repeats))
    except Exception as error:
        sys.exit(f"NOT PROVEN. {type(error).__name__}: {str(error)!a}")
    print(*sentences, "Every claim is proven.", sep="\n")
