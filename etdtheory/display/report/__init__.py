"""A verification as one page, which holds its problem and figures, and needs no script or network.

`pictures.py` draws the figures, `captions.py` explains them, and `attachment.py` packs the problem.
"""

from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from etdtheory import __version__
from etdtheory.comparison.verify import Verification
from etdtheory.display import describe, hypertext
from etdtheory.display.characters import visible
from etdtheory.display.document import Document, Paragraph, Pointer
from etdtheory.display.report.attachment import MOST_MEGABYTES, attach
from etdtheory.display.report.pictures import pictures_of
from etdtheory.display.views.matrices import MOST_SHOWN, OBJECTS, arrays
from etdtheory.display.views.problem import as_read
from etdtheory.display.views.states import states
from etdtheory.problem import PathLike, write_whole
from etdtheory.status import with_status_line
from etdtheory.theory.analysis import Analysis


@with_status_line
def write_report(
    result: Verification, path: PathLike, command: str | None = None, changes: Sequence[str] = ()
) -> None:
    """Write a verification as one self-contained HTML page, whole or not at all.

    The page holds the problem, with every change applied, as a file to download. That is TOML up to
    250 kB of arrays where TOML can hold it, and otherwise a compressed .npz up to 10 MB.

    Args:
        result: What `verify` returned.
        path: The file to write.
        command: A command line that reproduces the result, which the page then shows.
        changes: What that command changed with `--set`, such as "gamma=0.8".

    >>> import etdtheory as etd
    >>> write_report(etd.verify(etd.load("two-state", gamma=1)), "endless.html")
    """
    write_whole(path, page(result, command, changes))


def page(result: Verification, command: str | None = None, changes: Sequence[str] = ()) -> str:
    theory, problem = result.theory, result.theory.problem
    source = (files(__package__) / "page.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(source)
    return template.render(
        name=visible(problem.name or "Your problem"),
        description=visible(" ".join(problem.description.split())),
        algorithm=visible(theory.algorithm.label),
        verdict=result.verdict,
        problem=_html(as_read(problem, theory.algorithm, result.variant, changes)),
        file=attach(problem),
        most_megabytes=MOST_MEGABYTES,
        findings=_html(describe(result)),
        pictures=list(pictures_of(result)),
        matrices=_html(_matrices(theory)),
        command=command and visible(command),
        seed=result.seed,
        version=__version__,
    )


def _html(document: Document) -> str:
    return hypertext.render([block for block in document if not isinstance(block, Pointer)])


def _matrices(theory: Analysis) -> Document:
    table = states(theory, MOST_SHOWN)
    if theory.array("C") is None:
        return [*table, Paragraph("C and b do not exist, or are undecided.")]
    if theory.problem.n_states <= MOST_SHOWN:
        return [*table, *arrays(theory, OBJECTS)]
    return [*table, *arrays(theory, ("C", "b", "theta"))]
