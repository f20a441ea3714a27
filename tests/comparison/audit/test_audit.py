"""Right learners match, and planted bugs are found, placed and named."""

import json
from itertools import islice, product

import numpy as np
import pytest

import etdtheory as etd
from etdtheory.algorithms import DEFINITIONS, read_algorithm
from etdtheory.comparison.audit.auditing import TOLERANCE
from etdtheory.comparison.audit.diagnostics import diagnostics
from etdtheory.comparison.audit.imitation import Imitation
from etdtheory.comparison.audit.mistakes import known_mistakes
from tests.comparison.audit.learners import INSIDE, OUTSIDE, RIGHT, in_float32, learner, right

CHECKS = [
    "on_policy",
    "off_policy",
    "traces",
    "episodes",
    "state_gamma",
    "state_lambda",
    "interest",
]


def failed(found):
    return [name for name, passed in found.checks.items() if not passed]


def test_every_named_algorithm_has_a_learner_here():
    assert {read_algorithm(text).definition.name for text in RIGHT} == set(DEFINITIONS)


@pytest.mark.parametrize("algorithm", RIGHT)
def test_right_code_matches_even_in_float32(algorithm):
    radius = None if read_algorithm(algorithm).gradient else 2
    found = etd.audit(in_float32(right(algorithm, radius=radius)), algorithm, radius)
    assert found, found
    assert max(each.largest_gap for each in found.problems) < TOLERANCE / 4


@pytest.mark.parametrize("text", [INSIDE, OUTSIDE], ids=["inside", "outside"])
@pytest.mark.parametrize("radius", [None, 1e-6, 1 / 3, 1e9])
def test_the_ratio_may_be_inside_or_outside_the_trace(text, radius):
    found = etd.audit(learner(text, radius=radius), radius=radius)
    assert (found.verdict, found.step, found.mistake) == ("matches", None, None)
    assert found.checks == dict.fromkeys(CHECKS + ["ball"] * bool(radius), True)


def test_a_users_own_algorithm_is_the_reference():
    capped = etd.Algorithm("capped", follow_on=lambda pi, mu: min(pi / mu, 2))
    assert etd.audit(right("etd", {"F = gamma * old_rho": "F = gamma * min(old_rho, 2)"}), capped)
    assert "plain ratio" in etd.audit(right("etd"), capped).mistake


@pytest.mark.parametrize("algorithm", [*RIGHT, "htd(interest=true)", "tdc(interest=true)"])
def test_with_no_mistake_the_imitation_follows_the_kernel(algorithm):
    problems = diagnostics(chosen := read_algorithm(algorithm), None if chosen.gradient else 2)
    expected = np.concatenate([each.expected for each in problems])
    np.testing.assert_allclose(list(Imitation(problems).thetas({})), expected, atol=1e-10)


@pytest.mark.parametrize("algorithm", ["etd(window=3)", "htd"])
def test_mistakes_can_be_acted_out_together(algorithm):
    # Those that replace the step before, or γ, change what the others find at an episode's start.
    episodes = [
        x for x in diagnostics(read_algorithm(algorithm), None) if x.plan.name == "episodes"
    ]
    imitation, forms = Imitation(episodes), [parts for _, parts in known_mistakes(1)]
    firsts = [parts for parts in forms if "last" in parts] + [{"gamma": lambda s: 0.9}]
    for first, second in product(firsts, forms):
        assert np.isfinite(list(islice(imitation.thetas({**first, **second}), 6))).all()


F, E, DELTA = "F = gamma * old_rho", "lam * gamma * old_rho", "s.next_gamma * s.next_phi"
NO_INTEREST, M_IS_F = {"s.interest": "1"}, {"M = lam * i + (1 - lam) * F": "M = F"}
BUGS = [
    ({F: "F = gamma * rho"}, "off_policy", "ρ is a step off in the follow-on"),
    ({E: "lam * gamma * rho"}, "traces", "ρ is a step off in the eligibility"),
    ({"gamma * old_rho": "gamma * rho"}, "off_policy", "ρ is a step off in both"),
    ({"stepsize * rho": "stepsize * old_rho"}, "off_policy", "ρ is a step off in the update"),
    ({F: "F = gamma"}, "off_policy", "ρ is missing from the follow-on"),
    ({"stepsize * rho": "stepsize"}, "off_policy", "ρ is missing from the update"),
    ({"s.rho": "1"}, "off_policy", "ρ is missing altogether"),
    ({"stepsize * rho": "stepsize * rho * rho"}, "off_policy", "ρ is applied twice"),
    ({"s.rho": "min(s.rho, 10)"}, "off_policy", "clipped at 10 everywhere"),
    ({"* F + i": "* F + i; F = min(F, 1e4)"}, "traces", "F is clipped at 10,000"),
    ({"s.gamma": "s.next_gamma"}, "episodes", "γ is a step off in both"),
    ({F: "F = s.next_gamma * old_rho"}, "episodes", "γ is a step off in the follow-on"),
    ({DELTA: "s.gamma * s.next_phi"}, "episodes", "γ is a step off in the TD error"),
    ({"s.gamma": "s.gamma and 0.9", "s.next_gamma": "0.9"}, "state_gamma", "γ is always 0.9"),
    ({"s.lambda_": "s.next_lambda"}, "state_lambda", "λ is a step off"),
    ({E: "old.lambda_ * gamma * old_rho"}, "state_lambda", "λ is a step off in the eligibility"),
    ({"s.rho": "min(s.rho, 1000)"}, "traces", "clipped at 1000 everywhere"),
    ({"s.rho": "s.pi and s.mu / s.pi"}, "off_policy", "upside down"),
    ({"* delta": "* np.clip(delta, -1e4, 1e4)"}, "traces", "TD error is clipped"),
    ({"s.reward": "np.clip(s.reward, -10, 10)"}, "traces", "reward is clipped"),
    ({"project(theta)": "theta.clip(-1e6, 1e6)"}, "traces", "entries of θ are clipped"),
    ({"+ M * s.phi": "* (s.phi == 0) + M * s.phi"}, "traces", "replacing"),
    ({"stepsize *": "0.01 *"}, "on_policy", "stepsize is always 0.01"),
    ({"stepsize *": "stepsize * (i > 0) *"}, "interest", "where the interest is 0"),
    (
        {"  F = gamma": "  if not rho: yield theta; continue\n        F = gamma"},
        "off_policy",
        "= 0",
    ),
    (M_IS_F, "traces", "M = F"),
    ({"yield theta": "yield theta[::-1]"}, "on_policy", "another order"),
    ({"M * s.phi": "s.phi"}, "on_policy", "no emphasis"),
    (NO_INTEREST, "interest", "interest is ignored: it"),
    ({"M = lam * i": "M = lam"}, "interest", "interest is ignored in the emphasis"),
    ({"* F + i": "* F + i if gamma or not t else 1"}, "interest", "F starts at 1"),
    ({"s.gamma": "s.gamma or 0.9"}, "episodes", "kept across episodes: nothing resets both"),
    ({"s.gamma": "s.gamma or (gamma if t else 0)"}, "episodes", "kept across episodes"),
    ({E: "lam * (gamma or 1) * old_rho"}, "episodes", "nothing resets the eligibility"),
    ({DELTA: "(s.next_gamma or 0.9) * s.next_phi"}, "episodes", "bootstraps from a terminal"),
    ({DELTA: f"({DELTA} if s.next_gamma else 0.9 * s.phi)"}, "episodes", "bootstraps from a"),
    ({DELTA: f"({DELTA} if s.next_gamma else gamma * s.phi)"}, "episodes", "bootstraps from a"),
    ({"    for t, s": "    theta[:] = 0\n    for t, s"}, "on_policy", "θ starts at 0"),
    (
        {"yield theta": "yield seen", "theta +=": "seen = 1 * theta; theta +="},
        "on_policy",
        "before",
    ),
]


@pytest.mark.parametrize(("edits", "first", "words"), BUGS, ids=[bug[2] for bug in BUGS])
def test_a_known_mistake_is_placed_and_named(edits, first, words):
    found = etd.audit(right("etd", edits))
    assert (found.verdict, failed(found)[0]) == ("differs", first)
    assert words in found.mistake


@pytest.mark.parametrize(
    ("algorithm", "edits", "words"),
    [
        ("td", {"s.gamma": "s.next_gamma"}, "γ is a step off in the eligibility"),
        ("td", {"e + s.phi": "e + s.interest * s.phi"}, "interest=true"),
        ("tree-backup", {"c = s.pi": "c = s.rho"}, "plain ratio"),
        ("etd(window=3)", {"[-3:]": "[-2:]"}, "one term too few"),
        ("etd(beta=0.5)", {"(0.5 if gamma else 0)": "gamma"}, "β is ignored"),
        ("etd(beta=0.5)", {"(0.5 if gamma else 0)": "0.5"}, "kept across episodes"),
        ("tdc", {"s.next_lambda": "s.lambda_"}, "λ is a step off in the correction"),
        ("tdc", {"td - correction": "td + correction"}, "wrong sign"),
        ("tdc", {"td - correction": "fit - correction"}, "those of GTD2"),
        ("tdrc(eta=4)", {"4 * stepsize": "stepsize"}, "should have ηα"),
        ("gtd2", {"s.rho": "min(s.rho, 50)"}, "clipped at 50 everywhere"),
        ("gtd2(eta=1/64)", {"s.rho": "min(s.rho, 50)"}, "clipped at 50 everywhere"),
        ("gtd2", {"fit = ": "fit = s.rho * "}, "ρ multiplies (φᵀh)φ"),
    ],
)
def test_mistakes_in_other_algorithms_are_named(algorithm, edits, words):
    assert words in etd.audit(right(algorithm, edits), algorithm).mistake


@pytest.mark.parametrize(
    "edits",
    [
        M_IS_F | {E: "lam * gamma * rho"},
        NO_INTEREST | {"s.reward": "abs(s.reward)"},
        {"s.rho": "s.pi / max(s.mu, 0.01)"},
        {"stepsize *": "stepsize * 1.0001 *"},
        {"stepsize *": "stepsize / (1 + t / 1e5) *"},
        {"s.rho": "s.pi / (s.mu + 1e-5)"},
        {"s.rho": "max(s.rho, 1e-3)"},
        {DELTA: f"0.9999 * {DELTA}"},
        {"M * s.phi": "M * s.phi * (t != 140)"},
        {"M * s.phi": "M * abs(s.phi)"},
    ],
    ids=str,
)
def test_an_unknown_bug_or_two_that_show_at_once_differ_with_no_name(edits):
    found = etd.audit(right("etd", edits))
    assert (found.verdict, found.mistake) == ("differs", None)
    assert failed(found) and "No one known mistake" in str(found)


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        (NO_INTEREST | M_IS_F, ["M = F", "interest is ignored"]),
        (NO_INTEREST | {F: "F = gamma * rho"}, ["ρ is a step off", "interest is ignored"]),
        ({"s.lambda_": "s.next_lambda", "s.gamma": "s.gamma or 0.9"}, ["kept", "λ is a step off"]),
        (
            NO_INTEREST | {"s.lambda_": "steps[0].lambda_", "s.next_gamma": "steps[0].next_gamma"}
            | {"s.gamma": "s.gamma and steps[0].next_gamma"},
            ["γ is that of the first", "λ is that of the first", "interest is ignored"],
        ),
    ],
)  # fmt: skip
def test_bugs_that_first_show_on_different_problems_are_all_named(edits, words):
    found = etd.audit(right("etd", edits))
    assert found.mistake is None and "Together these explain" in " ".join(str(found).split())
    assert all(x in sentence for x, sentence in zip(words, found.mistakes, strict=True))


@pytest.mark.parametrize("radius", [None, 2])
def test_code_that_clips_is_right_wherever_no_number_is_large(radius):
    clips = right("etd", {"* delta": "* np.clip(delta, -100, 100)"}, radius=radius)
    assert "right wherever no number grows" in " ".join(
        str(etd.audit(clips, radius=radius)).split()
    )


def test_a_guard_against_division_by_zero_is_no_mistake():
    assert etd.audit(right("etd", {"s.rho": "s.pi / (s.mu + 1e-8)"}))


def test_a_mistake_in_a_slow_h_is_not_blamed_on_episodes():
    found = etd.audit(
        right("tdc", {"stepsize * second": "stepsize / 128 * second"}), "tdrc(eta=1/128)"
    )
    assert not found.checks["traces"] and "those of TDC" in found.mistake


def test_code_with_no_interest_is_right_wherever_that_is_1():
    found = etd.audit(right("etd", NO_INTEREST, radius=3), radius=3)
    assert failed(found) == ["interest"]
    assert "right wherever the interest is 1" in " ".join(str(found).split())


@pytest.mark.parametrize("algorithm", ["etd", "tree-backup"])
@pytest.mark.parametrize("radius", [0.01, 1000])
def test_the_ball_is_met_just_where_it_is_meant_to_be(algorithm, radius):
    found = etd.audit(right(algorithm), algorithm, radius)
    assert failed(found) == ["ball"] and "never projected" in found.mistake


@pytest.mark.parametrize("window", [12, 13, 40, 500])
def test_a_long_window_is_reached(window):
    algorithm, text = f"etd(window={window})", "etd(window=3)"
    assert etd.audit(in_float32(right(text, {"[-3:]": f"[-{window}:]"})), algorithm)
    assert "too few" in etd.audit(right(text, {"[-3:]": f"[-{window - 1}:]"}), algorithm).mistake


@pytest.mark.parametrize("ceiling", [12, 30, 1e6])
def test_a_high_ceiling_is_reached(ceiling):
    algorithm = f"vtrace(ceiling={ceiling})"
    assert etd.audit(
        in_float32(right("td", {"c = s.rho": f"c = min(s.rho, {ceiling})"})), algorithm
    )
    assert "plain ratio" in etd.audit(right("td"), algorithm).mistake


@pytest.mark.parametrize("edits", [{}, NO_INTEREST])
def test_etd_is_named_where_td_was_meant(edits):
    assert "There is emphasis" in etd.audit(right("etd", edits), "td").mistake


@pytest.mark.parametrize("radius", [0.75, 1000])
def test_a_ball_that_was_not_stated_is_named(radius):
    assert f"radius {radius}. Give" in etd.audit(right("etd", radius=radius)).mistake


def test_a_list_of_views_of_one_array_is_refused():
    with pytest.raises(etd.ProblemError, match="holds the same array"):
        etd.audit(lambda steps, theta, stepsize: [theta[:] for _ in steps])


def test_the_first_wrong_step_is_shown_with_its_inputs():
    # By hand, with α = 0.05: step 0 has ρ = 2 and δ = -1.15, and leads to θ = (0.385, 0.2425, 0.4).
    # Step 1 has ρ = 1.6 and φ = (0, 0.8, -0.6). F is 0.9·2 + 1, and the bug makes it 0.9·1.6 + 1.
    found = etd.audit(right("etd", {F: "F = gamma * rho"}))
    wrong, before = found.wrong, np.array([0.385, 0.2425, 0.4])
    move = 0.05 * 1.6 * (0.7 + 0.9 * 0.333 + 0.046) * np.array([0, 0.8, -0.6])
    assert (wrong.problem, found.step, wrong.inputs.rho, wrong.previous.rho) == (
        "off-policy",
        1,
        1.6,
        2,
    )
    np.testing.assert_allclose(
        [wrong.expected, wrong.got], [before + 2.8 * move, before + 2.44 * move]
    )
    data = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert data["wrong"]["inputs"]["phi"] == [0, 0.8, -0.6] and data["wrong"]["F"] == pytest.approx(
        2.8
    )
    assert "a step off" in repr(found) and "θ expected" in found._repr_html_()
    assert found.plot().get_yscale() == "log"


def test_a_file_that_blows_up_does_not_widen_the_stated_tolerance(tmp_path):
    thetas = np.concatenate([each.expected for each in diagnostics(read_algorithm("etd"), None)])
    thetas[100:] *= 1e12
    np.savetxt(tmp_path / "thetas.csv", thetas, "%.8g", ",")
    assert etd.audit(tmp_path / "thetas.csv").tolerance < TOLERANCE + 1e-7


def test_nan_is_a_wrong_step():
    found = etd.audit(right("etd", {"stepsize * rho": "stepsize * rho * np.float64(rho) / rho"}))
    assert (found.wrong.inputs.rho, found.mistake) == (0, None)
    assert "NaN" in str(found) and found.to_dict()["wrong"]["got"] == [None] * 3


def test_a_learner_may_change_the_arrays_that_it_is_given():
    assert etd.audit(right("etd", {"yield theta": "s.phi[:] = s.next_phi[:] = 9; yield theta"}))


def test_an_error_names_the_problem_and_keeps_its_cause():
    with pytest.raises(
        etd.ProblemError, match=r"“off-policy”.*ZeroDivisionError.*step 11"
    ) as caught:
        etd.audit(right("etd", {"s.rho": "1 / (s.mu / s.pi)"}))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_what_cannot_be_audited_is_refused():
    with pytest.raises(etd.NoAnswer, match="a β for each state"):
        etd.audit(right("etd"), beta=[0.5] * 5)
    with pytest.raises(etd.NoAnswer, match=r"TDC.*no ball"):
        etd.audit(right("tdc"), "tdc", radius=1)
    for idle in (
        "tdc(eta=1e-6)",
        "etd(window=501)",
        etd.Algorithm("idle", update=lambda pi, mu: 0),
    ):
        with pytest.raises(etd.NoAnswer, match="too little for a mistake to show"):
            etd.audit(right("td"), idle)
    with pytest.raises(etd.ProblemError, match="expected a function"):
        etd.audit(etd.load("two-state"))
