"""Checks a certificate from etdtheory:  python checker.py FILE.json

It prints what it has proven, and exits with 0 only if that is every claim. It solves no equation:
the evidence holds each solution, and this file puts it back in, with exact fractions. A false or
damaged certificate ends in a failed `require`, or in an error, and either way in status 1.

The objects are those of Yu, arXiv 1511.07471. An algorithm has weights u, c and w, which in the
paper are all pi/mu, the target's chance of the action over the behavior's. P_x and r_x are the
behavior's transition matrix and expected reward with each step weighted by x. With G, L and M the
diagonal matrices of gamma, lambda and m, and d the behavior's stationary distribution:

    f = d i + beta P_u' f        m = lambda d i + (1 - lambda) f
    [C  b] = Phi' M X            (I - P_c G L) X = [(P_w G - diag(P_w 1)) Phi   r_w]

This is (2.9) and (2.10) with the inverses multiplied out. A matrix is a list of rows, and ' is the
transpose. W is the span of the features of the states with m > 0, and W-perp is its orthogonal
complement. Start at `prove`.
"""

import json
import re
import sys
from collections import defaultdict, namedtuple
from decimal import Decimal
from fractions import Fraction
from math import lcm
from operator import mul
from typing import Any

Vector = list[Any]  # Of fractions and whole numbers. No float is ever made.
Matrix = list[Vector]
CLAIMS = """termination irreducibility coverage features rank definiteness definite_on_span solution
    theta c radius"""
READ_KEYS = "states actions transitions target behavior gamma lambda interest features start values"
OTHER_KEYS = "format name description notes theta0 unreached"
END = ("end",)  # The state that joins episodes. Any other is (state,) or (state, action).
Step = namedtuple("Step", "source to p reward pi mu")
# After the steps come lists by state, in which `real` is 0 for END and 1 for the others.
Chain = namedtuple("Chain", "steps gamma lam interest real Phi names uncovered")


# ---- Reading


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"it is not shown that {what}")


def known(table: Any, keys: str) -> None:
    require(set(table) <= set(keys.split()), f"{list(table)} are all among: {keys}")


def without_repeats(pairs: list) -> dict:
    require(len(dict(pairs)) == len(pairs), "each key occurs once")
    return dict(pairs)


def number(text: str) -> Fraction:
    require(re.fullmatch("-?[0-9]+(/[0-9]+)?", text), "each number is a fraction in text")
    return Fraction(text)


def vector(texts: Any, size: int) -> Vector:
    require(isinstance(texts, list) and len(texts) == size, f"a vector has {size} entries")
    return [number(text) for text in texts]


def matrix(rows: Any, width: int, height: int | None = None) -> Matrix:
    require(isinstance(rows, list) and height in (None, len(rows)), "a matrix has all its rows")
    return [vector(row, width) for row in rows]


def rates(given: Any, size: int, most: int | None = None) -> Vector:
    """A number from 0 up for each state, or one for all."""
    values = vector([given] * size if isinstance(given, str) else given, size)
    require(min(values) >= 0 and (most is None or max(values) <= most), "each number is in range")
    return values


# ---- Matrices


def transpose(A: Matrix) -> Matrix:
    return [list(column) for column in zip(*A, strict=True)]


def dots(A: Matrix, B: Matrix) -> Matrix:
    """A B', which holds each row of A times each row of B. Whole numbers make the sums quick."""

    def whole(row: Vector) -> tuple[list[int], int]:
        scale = lcm(*{x.denominator for x in row})
        return [x.numerator * (scale // x.denominator) for x in row], scale

    right = list(map(whole, B))
    return [[Fraction(sum(map(mul, a, b)), s * t) for b, t in right] for a, s in map(whole, A)]


def apply(A: Matrix, x: Vector) -> Vector:
    return dots([x], A)[0]


def times(x: Vector, y: Vector) -> Vector:
    return [a * b for a, b in zip(x, y, strict=True)]


def plus(x: Vector, y: Vector) -> Vector:
    return [a + b for a, b in zip(x, y, strict=True)]


def independent(vectors: Matrix) -> bool:
    """True if each vector is nonzero in a place where all those before it are 0."""
    places = [{j for j, x in enumerate(v) if x} for v in vectors]
    return all(own.difference(*places[:k]) for k, own in enumerate(places))


def margins(A: Matrix, T: Matrix) -> Vector:
    """How far each diagonal entry of T A T' exceeds the rest of its row, for a symmetric A.

    If all are > 0, or >= 0, then so is x'Ax for each x != 0 that T's rows span (Gershgorin).
    """
    require(independent(T), "the rows of a basis are independent")
    rows = dots(dots(T, A), T)
    return [row[k] + abs(row[k]) - apply([list(map(abs, row))], [1] * len(row))[0]
            for k, row in enumerate(rows)]  # fmt: skip


def null_space(A: Matrix, evidence: dict) -> Matrix:
    """Prove a symmetric A positive semidefinite, and return a basis of its null space."""
    known(evidence, "null positive")
    null, positive = matrix(evidence["null"], len(A)), matrix(evidence["positive"], len(A))
    require(independent(null) and not any(map(any, dots(null, A))), "the null vectors give 0")
    require(len(null) + len(positive) == len(A), "the two bases fill the space")
    require(all(x > 0 for x in margins(A, positive)), "the matrix is positive on the rest")
    return null


def gram(rows: Matrix, n: int) -> Matrix:
    """A'A, which has the null space of A."""
    columns = [[row[j] for row in rows] for j in range(n)]
    return dots(columns, columns)


def reached(sources: Any, arrows: list) -> set:
    heads, found, todo = defaultdict(set), set(sources), list(sources)
    for tail, head in arrows:
        heads[tail].add(head)
    while todo:
        new = heads[todo.pop()] - found
        found |= new
        todo += new
    return found


# ---- The problem and the algorithm


def read_chain(problem: dict) -> Chain:
    """The steps of one continuing task, whose states are numbered from 0."""
    known(problem, f"{READ_KEYS} {OTHER_KEYS}")
    states, actions = problem["states"], problem["actions"]
    S, A = len(set(states)), len(set(actions))
    require((len(states), len(actions)) == (S, A), "the names are distinct")
    pi, mu = (matrix(problem[policy], A, S) for policy in ("target", "behavior"))
    require(min(map(min, pi + mu)) >= 0, "no policy has a chance below 0")
    outcomes: dict = defaultdict(list)
    for record in problem["transitions"]:
        ends = record.get("terminated") is True
        known(record, "from action p reward reward_sd " + ("terminated" if ends else "to"))
        to = END if ends else (states.index(record["to"]),)
        choice = states.index(record["from"]), actions.index(record["action"])
        outcomes[choice].append((to, number(record["p"]), number(record["reward"])))
    for choice, listed in outcomes.items():
        chances = [p for _, p, _ in listed]
        require(min(chances) > 0 and sum(chances) == 1, f"choice {choice} has a distribution")
    # For each state, the actions that either policy takes, with their two chances.
    taken: dict = {(s,): [(a, pi[s][a], mu[s][a]) for a in range(A) if pi[s][a] + mu[s][a]]
                   for s in range(S)}  # fmt: skip
    require(all((*s, a) in outcomes for s in taken for a, *_ in taken[s]), "all actions exist")
    uncovered = [(states[s], actions[a]) for s, a in outcomes if pi[s][a] and not mu[s][a]
                 and any(mu[s])]  # fmt: skip
    first = vector(problem["start"], S) if "start" in problem else []
    require(not first or (min(first) >= 0 and sum(first) == 1), "the start is a distribution")

    if "values" in problem:  # For action values, the pairs of a state and an action are the states.
        require(problem["values"] == "action", "the values are those of actions")
        rows = sorted(outcomes)
        nodes = [(*s, a) for s in taken for a, *_ in taken[s]]
        steps = [Step(x, END, p, r, 1, 1) for x in nodes for to, p, r in outcomes[x] if to == END]
        steps += [Step(x, (*to, a), p, r, *chances) for x in nodes for to, p, r in outcomes[x]
                  for a, *chances in taken.get(to, ())]  # fmt: skip
        start: dict = {(s, a): first[s] * mu[s][a] for s, a in nodes if first}
    else:
        rows = nodes = list(taken)
        steps = [Step(s, to, p, r, *chances) for s in nodes for a, *chances in taken[s]
                 for to, p, r in outcomes[(*s, a)]]  # fmt: skip
        start = {(s,): p for s, p in enumerate(first)}
    start = {x: p for x, p in start.items() if p}
    episodic = any(to == END for listed in outcomes.values() for to, _, _ in listed)
    if start and (episodic or problem.get("unreached") != "keep"):  # Drop what no run reaches.
        nodes = sorted(reached(start, [step[:2] for step in steps]) - {END})

    n = len(problem["features"][0])
    features = dict(zip(rows, matrix(problem["features"], n), strict=True))
    by_state = [rates(problem[key], S, 1) for key in ("gamma", "lambda")]
    by_state.append(rates(problem["interest"], S))
    table = [[each[x[0]] for each in by_state] + [1, features[x]] for x in nodes]
    if episodic:  # END has no discount, interest or features, and leads to the start.
        nodes, table = [*nodes, END], [*table, [0, 0, 0, 0, [0] * n]]
        steps += [Step(END, x, p, 0, 1, 1) for x, p in start.items()]
    place = {x: k for k, x in enumerate(nodes)}
    steps = [Step(place[x], place[y], *rest) for x, y, *rest in steps if x in place]
    names = [x if x == END else (states[x[0]], *(actions[a] for a in x[1:])) for x in nodes]
    return Chain._make([steps, *transpose(table), [", ".join(x) for x in names], uncovered])


def target(pi: Fraction, mu: Fraction) -> Fraction:
    return pi


def behavior(pi: Fraction, mu: Fraction) -> Fraction:
    return mu


def read_algorithm(algorithm: dict, chain: Chain) -> tuple:
    """The functions that give mu u, mu c and mu w, and each state's beta, lambda and interest."""
    name, N, lam = algorithm["name"], len(chain.gamma), chain.lam
    options = {"etd": "ceiling beta window", "td": "", "vtrace": "ceiling", "tree-backup": "",
               "abtd": "xi", "own": "u c w beta window"}  # fmt: skip
    known(algorithm, "name interest " + options[name])

    def capped(pi: Fraction, mu: Fraction) -> Fraction:
        return min(pi, mu * rates(algorithm["ceiling"], 1)[0])

    def by_table(rows: list) -> Any:
        table = without_repeats([((pi, mu), x) for pi, mu, x in matrix(rows, 3)])
        require(min(table.values()) >= 0, "no weight is below 0")
        return lambda pi, mu: mu and mu * table[pi, mu]

    u, c, w = (by_table(algorithm[x]) if x in algorithm else target for x in "ucw")
    if name == "etd" and "ceiling" in algorithm:
        u = c = capped
    elif name == "vtrace":
        c = capped
    elif name == "tree-backup":
        c = mul
    elif name == "abtd":
        xi, lam = rates(algorithm["xi"], 1)[0], [1] * N
        c = lambda pi, mu: mu * pi * min(xi, Fraction(1) / max(pi, mu))  # noqa: E731

    beta = chain.gamma if name in ("etd", "own") else [0] * N
    if "beta" in algorithm:
        beta = rates(algorithm["beta"], N, 1)
        if isinstance(algorithm["beta"], str):  # A single beta applies where gamma > 0.
            beta = times(beta, [g > 0 for g in chain.gamma])
    interest = {"used": chain.interest, "ignored": chain.real}[algorithm["interest"]]
    return u, c, w, beta, lam, interest


def weighted(chain: Chain, share: Any) -> tuple[Matrix, Vector]:
    """P_x and r_x, where `share` gives mu x."""
    N = len(chain.gamma)
    P, r = [[0] * N for _ in range(N)], [0] * N
    for step in chain.steps:
        weight = step.p * (share(step.pi, step.mu) if chain.real[step.source] else 1)
        P[step.source][step.to] += weight
        r[step.source] += weight * step.reward
    return P, r


# ---- The proofs


def prove(certificate: dict) -> list[str]:
    """Return a sentence for each thing proven, if that is all that the certificate claims."""
    known(certificate, "format release problem algorithm claims evidence")
    require(certificate["format"] == 1, "the certificate has format 1, which this checker reads")
    problem, algorithm = certificate["problem"], certificate["algorithm"]
    claims, evidence = certificate["claims"], dict(certificate["evidence"])
    require(set(claims) == set(CLAIMS.split()), f"the claims are: {' '.join(CLAIMS.split())}")
    chain = read_chain(problem)
    said = [
        f"Problem {json.dumps(problem['name'])}: {len(chain.Phi)} states, "
        f"{len(chain.Phi[0])} features. Algorithm: {json.dumps(algorithm)}"
    ]
    proven = set()

    def conclude(name: str, value: object, sentence: str) -> None:
        require(json.dumps(claims[name]) == json.dumps(value), f"the claim on {name} is true")
        proven.add(name)
        said.append(sentence)

    if found := prove_model(chain, algorithm, evidence, conclude):
        prove_matrix(chain.Phi, found, claims, evidence, conclude)
    require(all(claims[name] is None for name in set(claims) - proven), "the rest is null")
    require(not evidence, f"the evidence {list(evidence)} has a use")
    return said


def prove_model(chain: Chain, algorithm: dict, evidence: dict, conclude: Any) -> tuple | None:
    """Decide Assumption 2.1, and return m, C and b if they exist."""
    N, n, gamma = len(chain.Phi), len(chain.Phi[0]), chain.gamma
    u, c, w, beta, lam, interest = read_algorithm(algorithm, chain)
    models = {share: weighted(chain, share) for share in {target, behavior, u, c, w}}
    for P, _ in models[target], models[behavior]:
        require(apply(P, [1] * N) == [1] * N, "both policies are distributions in every state")

    # A matrix A >= 0 has spectral radius < 1 if Ax < x for some x > 0, and >= 1 if Ax >= x for some
    # x >= 0 other than 0. An F with a window has finitely many terms, and needs no such bound.
    carriers = {"P G": (target, gamma), "P_c G L": (c, times(gamma, lam)), "P_u beta": (u, beta)}
    decays = {k: [times(row, by) for row in models[x][0]] for k, (x, by) in carriers.items()}
    fading = [name for name in decays if name != "P_u beta" or "window" not in algorithm]
    if ends := "fading" in evidence:
        for name, x in zip(fading, matrix(evidence.pop("fading"), N), strict=True):
            pairs = zip(apply(decays[name], x), x, strict=True)
            require(all(0 <= y < z for y, z in pairs), f"{name} fades")
        conclude("termination", "holds", "Assumption 2.1(i) holds, and the traces' means fade.")
    else:
        ((name, x),) = evidence.pop("lasting").items()
        x = rates(x, N)
        pairs = zip(apply(decays[name], x), x, strict=True)
        require(name in fading and any(x) and all(y >= z for y, z in pairs), f"{name} lasts")
        subject = "Assumption 2.1(i)" if name == "P G" else "Assumption 2.1(i) for a trace"
        conclude("termination", "fails", f"{subject} fails: {name} has spectral radius >= 1.")

    arrows = [step[:2] for step in chain.steps if step.mu]
    apart = set(range(N)) - (reached([0], arrows) & reached([0], [x[::-1] for x in arrows]))
    for name, part, witness in (
        ("irreducibility", "is irreducible", apart and [chain.names[0], chain.names[min(apart)]]),
        ("coverage", "covers the target", chain.uncovered),
    ):
        verdict = "fails" if witness else "holds"
        place = f" at {witness!a}" if witness else ""
        conclude(name, verdict, f"Assumption 2.1(ii), that the behavior {part}, {verdict}{place}.")
    if apart or not ends:
        return None

    # Each of these three equations has just one solution, by what has been proven above.
    d = vector(evidence.pop("d"), N)
    require(apply(transpose(models[behavior][0]), d) == d and sum(d) == 1, "d is stationary")
    di, carry = times(d, interest), transpose(decays["P_u beta"])
    if "window" in algorithm:
        f, window = di, rates(algorithm["window"], 1)[0]
        require(window.denominator == 1, "the window is a whole number")
        for _ in range(window.numerator):
            f = plus(di, apply(carry, f))
    else:
        f = vector(evidence.pop("f"), N)
        require(f == plus(di, apply(carry, f)), "f meets its equation")
    m = plus(times(lam, di), times([1 - x for x in lam], f))

    (P, r), features = models[w], transpose(chain.Phi)
    change = [times(row, gamma) for row in P]
    bootstrap = [[-x for x in row] for row in decays["P_c G L"]]
    for s in range(N):
        change[s][s] -= sum(P[s])
        bootstrap[s][s] += 1
    X = transpose(matrix(evidence.pop("X"), n + 1, N))
    require(dots(X, bootstrap) == [*dots(features, change), r], "X meets its equation")
    *columns, b = dots([times(m, column) for column in X], features)
    return m, transpose(columns), b


def prove_matrix(Phi: Matrix, found: tuple, claims: dict, evidence: dict, conclude: Any) -> None:
    """Decide Assumption 2.2 and the sign of C, and prove theta, c and the radius."""
    (m, C, b), n = found, len(Phi[0])
    emphasized = [row for row, weight in zip(Phi, m, strict=True) if weight > 0]
    Z = null_space(gram(emphasized, n), evidence.pop("span"))  # Its rows span W-perp.
    rank, verdict = n - len(Z), "fails" if Z else "holds"
    conclude("features", verdict, f"Assumption 2.2 {verdict}.")
    conclude("rank", rank, f"The features of the states with m > 0 span W, of dimension {rank}.")

    S = [[-x / 2 for x in plus(*pair)] for pair in zip(C, transpose(C), strict=True)]
    if "ascent" in evidence:
        x, on_span = vector(evidence.pop("ascent"), n), False
        require(apply([x], apply(C, x))[0] > 0, "x'Cx > 0")
        conclude("definiteness", "neither", f"C is not negative semidefinite, as {show(x)} shows.")
    else:
        flat = null_space(S, evidence.pop("sign"))
        # Each z in Z has z'C = 0. If Cz = 0 too, then Sz = 0, and counting settles the rest.
        on_span = len(flat) == len(Z) and not any(map(any, dots(Z, C)))
        sign, more = ("semidefinite", ", but not definite") if flat else ("definite", "")
        conclude("definiteness", sign, f"C is negative {sign}{more}.")
    is_ = "is" if on_span else "is not"
    conclude("definite_on_span", on_span, f"C {is_} negative definite on W with 0 on W-perp.")

    if claims["solution"] == "none":
        y = vector(evidence.pop("obstacle"), n)
        require(not any(apply(transpose(C), y)) and any(apply([y], b)), "y'C = 0 and y'b != 0")
        conclude("solution", "none", "C theta + b = 0 has no solution.")
        return
    theta = vector(claims["theta"], n)
    require(not any(plus(apply(C, theta), b)), "C theta + b = 0")
    conclude("theta", claims["theta"], f"theta = {show(theta)} solves C theta + b = 0.")
    if claims["solution"] == "unique":
        require(not any(apply(Z, theta)), "theta lies in W")
        require(on_span or not null_space(gram(C + Z, n), evidence.pop("kernel")), "it is unique")
        conclude("solution", "unique", "It is the only solution" + (" in W." if Z else "."))
    else:
        kernel = null_space(gram(C, n), evidence.pop("kernel"))
        require(not any(apply(kernel, theta)), "theta is orthogonal to the null space of C")
        conclude("solution", "shortest", "It is the shortest solution.")

    if on_span and rank:
        # S - cI >= 0 on some subspace as large as W, so that many eigenvalues of S are >= c. They
        # are those on W, since S is 0 on W-perp.
        c, radius = number(claims["c"]), number(claims["radius"])
        shifted = [[x - c * (j == k) for k, x in enumerate(row)] for j, row in enumerate(S)]
        T = matrix(evidence.pop("floor"), n, rank)
        require(c > 0 and min(margins(shifted, T)) >= 0, "c is a lower bound above 0")
        conclude("c", claims["c"], f"x'Cx <= -c |x|^2 for all x in W, with c = {show([c])}.")
        require(radius >= 0 and (radius * c) ** 2 >= apply([b], b)[0], "radius >= |b|/c")
        conclude("radius", claims["radius"], f"Lemma 2.1's |b|/c is at most {show([radius])}.")


def show(values: Vector) -> str:
    """Fractions if they are short, and otherwise decimals, with ~ before any that is rounded."""

    def text(x: Fraction) -> str:
        near = Decimal(x.numerator) / x.denominator
        return str(x) if len(str(x)) < 16 else "~" * (Fraction(near) != x) + str(near)

    return text(values[0]) if len(values) == 1 else f"({', '.join(map(text, values))})"


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit("Usage: python checker.py FILE.json")
    if hasattr(sys, "set_int_max_str_digits"):  # Exact answers can have many thousands of digits.
        sys.set_int_max_str_digits(0)
    try:
        with open(arguments[0], encoding="utf-8-sig") as file:
            said = prove(json.load(file, object_pairs_hook=without_repeats))
    except Exception as error:
        sys.exit(f"NOT PROVEN. {type(error).__name__}: {str(error)!a}")
    print(*said, "Every claim is proven.", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
