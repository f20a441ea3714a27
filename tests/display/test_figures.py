import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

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
