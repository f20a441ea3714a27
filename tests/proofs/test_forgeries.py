"""Certificates written by hand, with false claims and evidence that is made to fit them."""

import pytest

from etdtheory import checker

BOTH = ["1/2", "1/2"]
E1, E2 = ["1", "0"], ["0", "1"]
DEFINITE = {"null": [], "positive": [E1, E2]}
ABOUT_C = "features rank definiteness definite_on_span solution theta c radius"
NO_C = dict.fromkeys(ABOUT_C.split())


def steps(sources, ends, p="1/2"):
    return [
        {"from": source, "action": "go", "to": to, "p": p, "reward": "1"}
        for source in sources
        for to in ends
    ]


# Either state is next with chance 1/2, and γ = 0. So m = d, C = diag(−2, −8) and b = (1, 2).
TRUE = {
    "format": 1,
    "problem": {
        "format": 2,
        "name": "By hand",
        "states": ["a", "b"],
        "actions": ["go"],
        "transitions": steps("ab", "ab"),
        "target": [["1"], ["1"]],
        "behavior": [["1"], ["1"]],
        "gamma": "0",
        "lambda": "0",
        "interest": "1",
        "features": [["2", "0"], ["0", "4"]],
    },
    "algorithm": {"name": "etd", "interest": "used"},
    "claims": {
        **dict.fromkeys(["termination", "irreducibility", "coverage", "features"], "holds"),
        **{"rank": 2, "definiteness": "definite", "definite_on_span": True, "solution": "unique"},
        **{"theta": ["1/2", "1/4"], "c": "2", "radius": "9/8"},
    },
    "evidence": {
        "fading": [["1", "1"]] * 3,
        **{"d": BOTH, "f": BOTH, "X": [["-2", "0", "1"], ["0", "-4", "1"]]},
        **{"span": DEFINITE, "sign": DEFINITE, "floor": [E1, E2]},
    },
}
# No run from `a` meets the third state.
THIRD = {
    "states": ["a", "b", "c"],
    "transitions": steps("abc", "ab"),
    "start": ["1", "0", "0"],
    **dict.fromkeys(["target", "behavior"], [["1"]] * 3),
    "features": [["2", "0"], ["0", "4"], ["0", "0"]],
}
ONE_WAY = {"transitions": steps("ab", "b", p="1")}
UNENDING = NO_C | {"termination": "fails"}
FORGERIES = {
    "c from the steep direction, twice": ("independent", {"c": "8"}, {"floor": [E2, ["0", "2"]]}),
    "c from the steep direction alone": ("all its rows", {"c": "8"}, {"floor": [E2]}),
    "c from a positive diagonal": ("lower bound", {"c": "4"}, {"floor": [E2, ["1", "1"]]}),
    "a negative c": ("lower bound", {"c": "-100", "radius": "1/10"}, {}),
    "a negative radius": ("radius >=", {"radius": "-2"}, {}),
    "|theta| for the radius": ("radius >=", {"radius": "3/5"}, {}),
    "a null vector of 0": (
        "null vectors",
        {"features": "fails", "rank": 1},
        {"span": {"null": [["0", "0"]], "positive": [E1]}},
    ),
    "an ascent of 0": ("x'Cx > 0", {"definiteness": "neither"}, {"ascent": ["0", "0"]}),
    "an obstacle of 0": ("y'b != 0", {"solution": "none"}, {"obstacle": ["0", "0"]}),
    "one solution as many": ("of many", {"solution": "shortest"}, {"kernel": DEFINITE}),
    "a larger d, for a larger c": ("stationary", {"c": "4"}, {"d": ["1", "1"], "f": ["1", "1"]}),
}


def proven(**changes):
    return checker.prove(TRUE | {key: TRUE[key] | new for key, new in changes.items()})


def test_the_true_certificate_is_proven():
    assert "theta = (1/2, 1/4) solves C theta + b = 0." in proven()


@pytest.mark.parametrize("name", FORGERIES)
def test_false_claims_about_a_true_problem(name):
    reason, claims, evidence = FORGERIES[name]
    with pytest.raises(ValueError, match=reason):
        proven(claims=claims, evidence=evidence)


@pytest.mark.parametrize("x", [["0", "0"], ["-1", "-1"]])
def test_only_a_positive_vector_decides_termination(x):
    with pytest.raises(ValueError, match="fades"):
        proven(problem={"gamma": "1"}, evidence={"fading": [x] * 3})
    with pytest.raises(ValueError, match=r"lasts|in range"):
        checker.prove(
            TRUE | {"claims": TRUE["claims"] | UNENDING, "evidence": {"lasting": {"P G": x}}}
        )


def test_a_lasting_trace_is_not_called_a_failed_assumption():
    changes = {"algorithm": TRUE["algorithm"] | {"beta": ["1", "1"]}}
    changes |= {"claims": TRUE["claims"] | UNENDING, "evidence": {"lasting": {"P_u beta": BOTH}}}
    assert not any("2.1(i) " in line for line in checker.prove(TRUE | changes))


def test_a_transient_state_is_not_hidden_by_a_stationary_d():
    with pytest.raises(ValueError, match="irreducibility"):
        proven(problem=ONE_WAY, evidence=dict.fromkeys("df", E2))


def test_states_that_are_left_out_are_named():
    assert "The chain leaves out what no run meets: ['c']." in proven(problem=THIRD)


@pytest.mark.parametrize("keeping", [{"unreached": "keep"}, {"format": 1}])
def test_a_problem_that_keeps_such_states_is_not_irreducible(keeping):
    with pytest.raises(ValueError, match=r"3 entries|format 2"):
        proven(problem=THIRD | keeping)


def test_chances_that_are_right_only_on_average():
    # The chain of pairs is stochastic, since every step mixes the two states evenly.
    with pytest.raises(ValueError, match="distribution"):
        proven(problem={"values": "action", "target": [["1/2"], ["3/2"]]})
