"""The figure of a gradient method's analysis: the eigenvalues of its mean ODE."""

from matplotlib.axes import Axes

from etdtheory.display.figures import style
from etdtheory.errors import NoAnswer
from etdtheory.theory.gradient.analysis import GradientAnalysis, GradientMatrices


def draw(found: GradientAnalysis | GradientMatrices, ax: Axes | None = None) -> Axes:
    if isinstance(found, GradientMatrices):
        raise NoAnswer("There is no figure of the matrices.")
    found.require_dynamics()
    ax, values = style.axes(ax, (6.4, 4.6)), found.eigenvalues
    ax.axvline(0, color=style.GREY, lw=1, ls="--", label="paths grow to the right of this line")
    ax.plot(values.real, values.imag, "o", color=style.BLUE, label="eigenvalue of A (estimate)")
    title = f"The mean ODE of {style.literal(found.algorithm.full_label, 60)}, in (θ, h)"
    style.label(ax, title, "real part", "imaginary part")
    style.legend(ax, below=True)
    return ax
