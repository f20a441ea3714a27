"""Each statement of a built-in lesson is held to the picture that its button gives."""

from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from etdtheory.comparison.doubts import Cause
from etdtheory.display.explorer.lesson import BUILT_IN
from tests.cli.running import run
from tests.display.explorer.opening import explorer

LESSON = """title = "Mine"
problem = "two-state"
[[steps]]
question = "Why?"
set = { algorithm = "td", lambda = "4/9" }
notice = "Because."
"""


@cache
def lessons():
    return explorer()


class Step:
    """A lesson's step, with any controls `moved` as its text asks, and the words to be checked."""

    def __init__(self, lesson, number, *quoted, **moved):
        step = lessons().lessons[BUILT_IN.index(lesson)].steps[number - 1]
        assert [words for words in quoted if words not in step.notice + step.then] == []
        moved = {name.rstrip("_"): str(value) for name, value in moved.items()}
        self.frame = lessons().frame(step.settings | moved)
        self.scene = self.frame.position.scene
        self.theory = self.scene.analysis
        self.finite_variance = self.theory.traces.eligibility.finite_variance

    @property
    def C(self):
        return Fraction(self.theory.exact.strings("C")[0][0])

    @property
    @cache  # noqa: B019
    def made(self):
        return self.frame.run()

    @property
    def ends(self):
        return self.made.runs.final

    def ends_on_sphere(self):
        return np.allclose(np.linalg.norm(self.ends, axis=1), float(self.scene.radius), rtol=0.02)


def test_why_td_diverges():
    td = Step("divergence", 1, "C is +1/5", "m = (1/2, 1/2)", "only the ball stops the runs")
    assert (td.C, td.theory.emphasis.tolist()) == (Fraction(1, 5), [0.5, 0.5])
    assert td.ends_on_sphere()
    later = Step("divergence", 2, "C is now negative", "leads to 0", "between 0.45 and 0.44", "4/9")
    assert later.C < 0 and later.scene.limit.point.tolist() == [0]
    assert later.finite_variance and not Step("divergence", 2, "noisy", lambda_=1).finite_variance
    below, at, above = (Step("divergence", 2, lambda_=x).C for x in (0.44, "4/9", 0.45))
    assert below > at == 0 > above
    assert Fraction(-2, 5) == Step("divergence", 3, "C is −2/5", "below 5/6").C
    assert Step("divergence", 3, gamma=0).C < Step("divergence", 3, gamma="5/6").C == 0
    etd = Step(
        "divergence", 4, "m = (1/2, 19/2)", "C is −17/5", "variance of the trace is infinite"
    )
    assert (etd.C, etd.theory.emphasis.tolist()) == (Fraction(-17, 5), [0.5, 9.5])
    assert etd.finite_variance is False and np.median(np.abs(etd.ends)) < 0.01


def test_what_the_ball_does():
    large, fitting = Step("ball", 1, "above 7.05"), Step("ball", 2, "length is 2.45")
    assert large.scene.limit.kind == fitting.scene.limit.kind == "interior point"
    assert large.theory.assumptions.hold and round(large.theory.radius.lemma, 2) == 7.05
    assert round(np.linalg.norm(fitting.theory.theta), 2) == 2.45
    assert float(fitting.scene.radius) < 7.05 < float(large.scene.radius)
    small = Step("ball", 3, "one point on the sphere", "settle as calmly", "not θ*")
    assert small.scene.limit.kind == "boundary point" and small.made.gap <= fitting.made.gap
    assert np.linalg.norm(small.ends.mean(axis=0) - small.scene.limit.point) < 0.1
    assert np.linalg.norm(small.ends.mean(axis=0) - small.theory.theta) > 0.45
    hidden = Step("ball", 4, "θ* = 0 fits", "at θ = 5", "the end moves with it")
    assert hidden.theory.theta.tolist() == [0] and np.allclose(hidden.ends, 5, rtol=0.02)
    assert np.allclose(Step("ball", 4, radius=10).ends, 10, rtol=0.02)


def test_why_etd_looks_wild_on_bairds_problem():
    td = Step("baird", 1, "not stable", "about 0.239", "follow the mean path out to the sphere")
    features = Step("baird", 1, "Eight features for seven").scene.problem.features.floats.toarray()
    assert features.shape == (7, 8) and np.linalg.matrix_rank(features) == 7
    assert round(td.theory.growth_rate, 3) == 0.239
    assert td.made.why_apart is None and td.ends_on_sphere()
    wild = Step("baird", 2, "mean path settles, and the runs do not", "ρ = 7", "6.93", "infinite")
    assert wild.theory.traces.follow_on.cycle.product == pytest.approx(6.93)
    slow = Step("baird", 3, "After a million steps", "still more than 1 away")
    assert float(slow.scene.stepsize) == pytest.approx(float(wild.scene.stepsize) / 10)
    assert slow.made.runs.settings.steps == 10**6
    for step in (wild, slow):
        assert step.made.why_apart is Cause.HEAVY_TAILS
        assert step.scene.distance(step.made.mean_path[-1]) < 1e-3
        assert np.median(step.scene.distance(step.ends)) > 1
    tame = Step("baird", 4, "finite while 7γ² < 1", "now follow the mean path")
    assert tame.finite_variance and tame.made.why_apart is None
    # The root of 7γ² = 1 is 0.37796.
    assert [Step("baird", 4, gamma=x).finite_variance for x in (0.377, 0.378)] == [True, False]


def test_what_beta_and_truncation_trade_away():
    tame = Step("trade-offs", 1, "below 1/√2", "follow the mean path", "from −17/5 to −2/5")
    assert Fraction(-2, 5) == tame.C and tame.finite_variance and tame.made.why_apart is None
    assert [Step("trade-offs", 1, beta=x).finite_variance for x in (0.707, 0.708)] == [True, False]
    low = Step("trade-offs", 2, "Below β = 1/3, C is positive", "end on the sphere")
    assert low.C > Step("trade-offs", 2, beta="1/3").C == 0 and low.ends_on_sphere()
    assert Step("trade-offs", 3, "stuck on the sphere", "K to 10", "back to 0").ends_on_sphere()
    assert np.abs(Step("trade-offs", 3, K=10).ends).max() < 0.01
    cut = Step("trade-offs", 4, "levels off above 0", "K to 10", "bias shrinks")
    assert cut.made.rest.equilibrium.multiplier == 0 and cut.made.why_apart is None
    assert cut.scene.distance(cut.ends).min() > 1 > 5 * Step("trade-offs", 4, K=10).made.rest.bias


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(old="", new=""):
        Path("mine.toml").write_text(LESSON.replace(old, new), encoding="utf-8")
        return "mine.toml"

    return write


def test_a_teachers_lesson_may_be_about_their_own_problem(mine):
    found = explorer("kolter", "--set=p=0.5", "--lesson", mine('problem = "two-state"'))
    scene = found.frame(found.lessons[0].steps[0].settings).position.scene
    assert scene.problem.name == "Kolter's example" and scene.problem.lambda_.floats[0] == 4 / 9


def test_controls_may_be_written_as_the_page_and_the_manual_show_them(mine):
    typed = '"ETD(λ)", beta = false, window = "Off", truncate = false, parameter.K = 3'
    Path("K.toml").write_text(
        "target_chain = [[1]]\nbehavior_chain = [[1]]\nR = ['K']\ngamma = 0\n"
        "features = [[1]]\nparameters.K = 1"
    )
    lesson = LESSON.replace('problem = "two-state"', "").replace('"td", lambda = "4/9"', typed)
    settings = explorer("K.toml", "--lesson", mine(LESSON, lesson)).lessons[0].steps[0].settings
    off = dict.fromkeys(("beta", "window", "truncate"), "off")
    assert settings == {"algorithm": "etd", "parameter.K": "3"} | off


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ('"two-state"', '"mine.toml"', "step 1: There is no built-in problem"),
        ('"two-state"', '"gym:FrozenLake-v1"', "no built-in problem"),
        ('"td"', '"mine.py:X"', "step 1: algorithm: there is no"),
        ("lambda", "lamda", "no control 'lamda' applies there. Did you mean 'lambda'?"),
        ("lambda", "beta", "no control 'beta' applies"),
        ('"4/9"', "2", "step 1: lambda"),
        ('"4/9"', "[0, 1]", "step 1, lambda: got"),
        ('notice = "Because."', "", "step 1: `notice` is missing"),
        ("question", "questoin", "Did you mean 'question'?"),
        ('problem = "two-state"', "", "PROBLEM is missing"),
        ('"Mine"', "Mine", "not valid TOML"),
        ('"Mine"', '" "', "`title` is empty"),
        ("[[steps]]", "[steps]", "with double brackets"),
    ],
)
def test_a_faulty_lesson_says_where(mine, old, new, says):
    outcome = run("explore", "--lesson", mine(old, new))
    assert outcome.status == 2 and says in outcome.err and "mine.toml" in outcome.err


def test_a_file_with_a_built_in_problems_name_is_not_opened(mine):
    Path("kolter").write_text("not a problem", encoding="utf-8")
    assert explorer().frame({"problem": "kolter"}).position.scene.problem.n_states == 2
