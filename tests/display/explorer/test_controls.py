"""On two states, TD's C is negative definite iff λ > 4/9, or at λ = 0 iff γ < 5/6, and that of
ETD(0,β) iff β > 1/3 (computed in exact arithmetic)."""

import pytest

from etdtheory.algorithms import DEFINITIONS, read_algorithm
from tests.cli.running import run
from tests.display.explorer.opening import frame, scene, shown


def names(*arguments, **settings):
    return list(frame(*arguments, **settings).position.controls)


@pytest.mark.parametrize(
    ("rates", "sign"),
    [
        *(({"lambda_": x}, sign) for x, sign in ((0.44, 1), ("4/9", 0), (0.45, -1))),
        *(({"gamma": x}, sign) for x, sign in ((0.84, 1), ("5/6", 0), (0.83, -1))),
    ],
)
def test_typed_values_are_exact_and_cross_the_critical_ones(rates, sign):
    C = scene("two-state", algorithm="td", **rates).analysis.C[0, 0]
    assert (C > 0, C < 0) == (sign > 0, sign < 0)


def test_gamma_keeps_its_shape_across_states():
    assert scene("five-state", gamma=0.5).problem.gamma.floats.tolist() == [0, 0.5, 0.5, 0.5, 0]
    walk = scene("random-walk", gamma=0.5, lambda_=0.25).problem
    assert walk.gamma.floats.tolist() == [0.5] * 5 + [0]
    assert walk.lambda_.floats[0] == 0.25


def test_gamma_keeps_its_shape_across_pairs():
    keys = "values=action", "features=tabular", "theta0=[0, 0, 0, 0]", "gamma=[0.9, 0.5]"
    pairs = scene("two-state", *(f"--set={key}" for key in keys), gamma=0.45).problem
    assert pairs.gamma.floats.tolist() == [0.45, 0.45, 0.25, 0.25]


def test_a_slider_left_alone_keeps_the_exact_number():
    start = frame("two-state", "--algorithm=td", "--set=gamma=5/6")
    assert start.position.scene.analysis.C[0, 0] == 0
    gamma = start.position.controls["gamma"]
    assert gamma.value == gamma.stops[gamma.nearest_stop] == "5/6"


def test_beta_stays_as_given_until_its_slider_is_moved():
    assert scene("two-state", "--beta=1/3").analysis.C[0, 0] == 0
    assert scene("two-state", "--beta=1/3", beta=0.34).analysis.definiteness == "definite"
    assert scene("two-state", "--beta=1/3", beta="off").algorithm.is_plain_etd
    listed = frame("two-state", "--beta=[0.9, 0]").position
    assert listed.scene.analysis.weights.decay.floats.tolist() == [0.9, 0]
    assert (listed.controls["beta"].label, listed.controls["beta"].value) == ("largest β", "0.9")


def test_only_the_controls_that_apply_are_shown():
    ball = ["radius", "stepsize", "truncate"]
    assert names("two-state", algorithm="td") == ["algorithm", "lambda", "gamma", *ball]
    assert names("two-state", algorithm="abtd") == ["algorithm", "xi", "gamma", *ball]
    assert names("two-state", algorithm="gtd2") == [
        "algorithm",
        "lambda",
        "eta",
        "gamma",
        "stepsize",
    ]
    assert names("two-state", truncate="trace")[-2:] == ["truncate", "K"]
    assert "interest" in names("interest", algorithm="td")


def test_settings_that_do_not_apply_are_dropped():
    at = frame("two-state", algorithm="td", beta=0.5, K=3, gamma=" .50", nonsense=1)
    assert at.settings == {"algorithm": "td", "gamma": "0.5"}
    assert at.position.scene.K is None


def test_an_algorithms_controls_come_from_its_definition():
    moved = scene("interest", algorithm="vtrace", ceiling=2, interest="true")
    assert moved.algorithm == read_algorithm("vtrace(ceiling=2, interest=true)")
    assert scene("two-state", window=4).algorithm == read_algorithm("etd(window=4)")
    choices = frame("two-state").position.controls["algorithm"].choices
    assert [name for name, _ in choices] == list(DEFINITIONS)


def test_every_stop_of_a_parameter_is_in_its_range(tmp_path):
    text = run("examples", "kolter").out.replace(
        "0.7, min = 0, max = 1", '0.5, min = "1/3", max = "2/3"'
    )
    (file := tmp_path / "thirds.toml").write_text(text, encoding="utf-8")
    stops = frame(file).position.controls["p"].stops
    for p in (stops[0], stops[-1]):
        assert float(scene(file, p=p).problem.parameters["p"].value) == float(p)


def test_a_rate_that_follows_a_parameter_shows_its_value():
    assert frame("kolter", "--set=gamma=p", p=0.25).position.controls["gamma"].value == "0.25"


def test_a_parameter_may_have_the_name_of_a_control(tmp_path):
    text = run("examples", "kolter").out.replace("eps", "radius")
    (file := tmp_path / "clash.toml").write_text(text, encoding="utf-8")
    at = scene(file, radius=3, **{"parameter.radius": 0.5})
    assert (at.radius, float(at.problem.parameters["radius"].value)) == ("3", 0.5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("lambda", text) for text in ("2", "", "0,5", "1/0", "9^9^9^9", "mine.csv")),
        *(("algorithm", text) for text in ("mine.py:X", "own", "etd(window=4)")),
        *(("radius", "0"), ("stepsize", "-1"), ("window", "2.5"), ("truncate", "all"), ("p", "2")),
    ],
)
def test_a_bad_value_is_refused_by_name_and_can_be_mended(name, text):
    data = shown(frame("kolter", **{name: text}))
    assert data["headline"]["tone"] == "bad" and name in data["second"]
    assert "figure" not in data and "shell" not in data
    assert name in [control["name"] for control in data["controls"]]
