import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import etdtheory as etd
from etdtheory.display.figures import curves, style
from etdtheory.display.figures.plane import Plane
from etdtheory.display.figures.portrait import Sampled, portrait
from tests.cli.running import run


def limit_of(name, radius=None, **options):
    return etd.analyze(etd.load(name), **options).limit_set(radius)


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().startswith(label)).get_xydata()


def test_the_portrait_has_the_ball_the_radii_and_the_limit():
    ax = limit_of("five-state").plot(style.blank())
    # Computed for this project: |θ*| = 2.44950 and |b|/c = 7.04659.
    for label, radius in {"ball": 10, "|θ*|": 2.44950, "Lemma 2.1: 7.047": 7.04659}.items():
        assert np.linalg.norm(line(ax, label), axis=1) == pytest.approx(radius, abs=1e-5)
    assert line(ax, "limit set")[0] == pytest.approx([2.44950, 0], abs=1e-5)
    assert line(ax, "mean ODE from")[-1] == pytest.approx([2.44950, 0], abs=1e-5)
    assert ax.get_xlabel().startswith("toward θ*")


def test_a_flat_lies_in_the_plane():
    ax = limit_of("baird", 20).plot(style.blank())
    assert np.abs(line(ax, "limit set")) == pytest.approx(np.array([[20, 0], [20, 0]]), abs=1e-9)
    assert ax.get_xlabel().startswith("along the flat")


def test_one_feature_is_drawn_against_time():
    times = np.linspace(0, 1, 5)
    runs = Sampled("runs", np.array([[[1], [2], [np.inf], [np.nan], [np.nan]]]), times)
    portrait(ax := style.blank(), limit_of("two-state"), [runs])
    # C = −17/5 and b = 0, computed for this project, and θ₀ = 1.
    assert line(ax, "mean ODE from")[-1] == pytest.approx([1, np.exp(-3.4)])


def test_zoom_frames_the_runs():
    limit = limit_of("interest")
    points = np.array([[4.01, 2], [3.99, 2.02], [np.inf, 0]])
    portrait(ax := style.blank(), limit, [Sampled("runs", points)], zoom=True)
    assert 3.9 < ax.get_xlim()[0] < 3.99 and 4.01 < ax.get_xlim()[1] < 4.1


def test_the_ellipse_holds_its_share():
    Plane(np.eye(2, 3), ("x", "y")).ellipse(ax := style.blank(), [1, 0, 9], np.diag([4, 1, 7]), "e")
    x, y = line(ax, "e").T
    assert (x - 1) ** 2 / 4 + y**2 == pytest.approx(-2 * np.log(0.05))


def test_diverged_runs_count_as_the_farthest():
    distances = [[1, 1], [2, np.nan], [3, np.inf]]
    curves.distance_against_time(ax := style.blank(), [0, 1], distances, ode=[2, 1])
    assert line(ax, "runs")[:, 1] == pytest.approx([2, np.nan], nan_ok=True)


def test_the_guide_passes_through_the_finest_stepsize():
    curves.distance_against_stepsize(ax := style.blank(), [4, 1], [9, 3], [1, 5], slope=0.5)
    assert line(ax, "proportional to √α") == pytest.approx(np.array([[1, 3], [4, 6]]))


@pytest.mark.parametrize("name", [r"$\frac{1$ and \$2", "_a$b$", "$x^2$"])
def test_users_text_stays_text(name):
    ax = style.blank()
    ax.plot([0, 1], label=style.literal(name))
    style.legend(ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        assert f"{name}</text>" in style.render(ax.figure, "svg").decode()


def test_a_given_axes_is_divided_in_place():
    left, right = Figure().subplots(1, 2)
    first, second = style.panels(right, 2)
    assert first is right
    assert left.get_position().x1 < first.get_position().x1 < second.get_position().x0


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")]
)
def test_saving(tmp_path, suffix, start):
    before = dict(matplotlib.rcParams.copy())
    assert run("limit", "interest", "--plot", tmp_path / f"a.{suffix}").status == 0
    assert [file.read_bytes()[: len(start)] for file in tmp_path.iterdir()] == [start]
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_failed_drawing_leaves_the_old_file(tmp_path):
    (old := tmp_path / "a.svg").write_text("old")
    (ax := style.blank()).set_title(r"$\frac{1$")
    with pytest.raises(ValueError):
        style.save(ax.figure, old)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_drawing_does_not_start_pyplot():
    script = (
        "import sys, etdtheory as e; e.analyze(e.load('two-state')).limit_set().plot();"
        "sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_an_analysis_shows_emphasis_and_fits():
    analysis = etd.analyze(etd.load("five-state"))
    states, shares, values = analysis.plot(style.blank()).figure.axes
    # v is from Sutton, Mahmood and White; the rest was computed for this project.
    d, m, v = np.array([[16, 8, 4, 2, 1], [16, 24, 28, 30, 1], [4, 3, 2, 1, 1]])
    areas = states.collections[0].get_sizes()
    assert areas / areas.max() == pytest.approx(m / 30)
    assert [bar.get_height() for bar in shares.patches] == pytest.approx([*d / 31, *m / 99])
    Phi = analysis.problem.features.floats.toarray()
    best = np.linalg.solve(Phi.T * d @ Phi, Phi.T * d @ v)
    solutions = [4655 / 2049, 620 / 683, 83 / 683], np.array([63, -12, 37]) / 29, best
    for label, theta in zip(("ETD", "TD", "best"), solutions, strict=True):
        assert line(values, label)[:, 1] == pytest.approx(Phi @ theta)


def test_witnesses_are_marked():
    chain = [[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]]
    keys = {"target_chain": chain, "behavior_chain": chain, "R": 1, "features": "tabular"}
    problem = etd.Problem.from_keys(keys | {"gamma": [1, 1, 0.5], "states": ["a", "$b", "$c$"]})
    (ax,) = etd.analyze(problem).plot(style.blank()).figure.axes
    states, _, undiscounted, _, stuck, _ = (each.get_offsets().data for each in ax.collections)
    assert undiscounted == pytest.approx(states[1:2]) and stuck == pytest.approx(states[1:])
    assert sum("fails" in text for text in legend_of(ax)) == 2
    assert style.render(ax.figure).startswith(b"\x89PNG")


def test_the_cycle_and_tds_instability_are_named():
    states, _, values = etd.analyze(etd.load("two-state")).plot(style.blank()).figure.axes
    assert "a cycle on which F grows" in legend_of(states)
    assert any(text.startswith("TD(λ), unstable") for text in legend_of(values))


def test_a_large_problem_is_summed_up():
    size = 5000
    ahead = sparse.eye_array(size, k=1) + sparse.eye_array(size, k=1 - size)
    keys = {"target": [1], "behavior": [1], "gamma": 0.5, "features": np.ones((size, 1))}
    problem = etd.Problem.from_arrays([ahead], np.arange(size), layout="action-first", **keys)
    states, _, values = etd.analyze(problem).plot(style.blank()).figure.axes
    assert "150 of 5,000 states" in states.get_title("left")
    assert len(line(values, "true values")) == 300


@pytest.mark.parametrize(("name", "stable"), [("two-state", 2), ("baird", 2), ("interest", 0)])
def test_equilibria_are_drawn_by_their_stability(name, stable):
    ax = limit_of(name, 20, algorithm="td").plot(style.blank())
    assert sum(each.get_label() == "stable equilibrium" for each in ax.lines) == stable


def test_a_mean_ode_below_the_integrators_error_ends_without_a_plunge():
    # By hand, θ falls as exp(−17t/5), which is one straight line on a logarithmic axis.
    runs = etd.simulate(etd.load("two-state"), stepsize=0.01, radius=10, steps=2000, runs=4)
    ode = next(line for line in runs.plot().lines if line.get_linestyle() == "--")
    steps, error = ode.get_xydata()[np.isfinite(ode.get_ydata())].T
    assert np.diff(np.log(error)) / np.diff(steps) == pytest.approx(-0.034, rel=0.05)


def test_a_figure_of_one_panel_takes_a_list_of_axes_too():
    limit, ax = etd.analyze(etd.load("two-state")).limit_set(), style.blank()
    assert limit.plot([ax]) is ax
    for wrong, message in ([ax, ax], "got 2 axes, expected one"), (ax.figure, "Matplotlib's axes"):
        with pytest.raises(etd.ProblemError, match=message):
            limit.plot(wrong)
