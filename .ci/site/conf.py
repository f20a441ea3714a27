"""Sphinx's settings for the manual. What only the site needs is added to the pages as they are
read, so that the files stay plain Markdown."""

import io
import pkgutil
import re
from collections.abc import Iterable
from contextlib import redirect_stdout
from importlib import import_module

from pygments.lexers import TextLexer

import etdtheory
from etdtheory.algorithms import Algorithm
from etdtheory.cli import commands
from etdtheory.cli.app import run
from etdtheory.result import Record, Result

project = html_title = "etdtheory"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
include_patterns = ["README.md", "docs/**", "casestudies/*.md"]
root_doc = "docs/index"
html_theme = "furo"
html_show_copyright = html_copy_source = False
# The commands print lines of up to 100 characters, which fit the page at this size.
html_theme_options = {"light_css_variables": {"code-font-size": "72%"}}
smartquotes = False
myst_heading_anchors = 3
default_role = "code"
add_module_names = False
autodoc_typehints = "none"
autodoc_default_options = {"exclude-members": "view, json_keys"}
autodoc_member_order = "bysource"
napoleon_custom_sections = [("Attributes", "params_style")]

HIDDEN = "BaseException, tuple, Mapping"
"""What a class inherits from these is not listed."""

# Beside the records in results, a user meets these, though the package does not export them.
PARTS = """theory.radii.Radii theory.approximation.Errors theory.solution.Answers
    theory.dynamics.ode.OdePath theory.parametric.intervals.Interval simulator.own_learner.Step
    theory.variance.advice.Advice theory.variance.remedies.Remedies
    theory.traces.tails.Cycle theory.traces.tails.FollowOn simulator.streaming.Traces
    simulator.streaming.Steps simulator.reweighted.Matrices simulator.reweighted.Levels"""
FUNCTIONS = """problem.read_table theory.dynamics.ode.solve_ode simulator.stream
    simulator.stream_traces simulator.mean_update simulator.reweighted_matrices
    simulator.reweighted_update simulator.reweighted_levels display.report.write_report
    display.figures.style.save display.figures.graph.graph display.figures.states.weights
    display.figures.states.fits display.figures.portrait.portrait display.figures.portrait.Sampled
    display.figures.curves.distance_against_time display.figures.curves.distance_against_stepsize"""


def sidebar(index: str) -> str:
    """List the pages as the index does, under its headings."""
    trees = "\n```{toctree}\n:hidden:\n\nInstall <../README>\n```\n"
    for section in index.split("\n## ")[1:]:
        caption = section.splitlines()[0]
        if pages := "\n".join(re.findall(r"\]\(([^)#]+)\.md", section)):
            trees += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"
    return trees


def command_help() -> str:
    text = "\n## Every command\n"
    for module in pkgutil.iter_modules(commands.__path__):
        with redirect_stdout(io.StringIO()) as printed:
            run([module.name, "--help"])
        text += f"\n### etdtheory {module.name}\n\n```text\n{printed.getvalue()}```\n"
    return text


def docstrings() -> str:
    def entry(path: str) -> str:
        if isinstance(pkgutil.resolve_name(path), type):
            return f".. autoclass:: {path}\n   :members:\n   :inherited-members: {HIDDEN}\n"
        return f".. autofunction:: {path}\n"

    def paths(kinds: Iterable[type], more: str = "") -> list[str]:
        found = {f"{kind.__module__}.{kind.__name__}" for kind in kinds}
        found |= {f"etdtheory.{name}" for name in more.split()}
        return sorted(found, key=lambda path: path.split(".")[::-1])

    # Some results are defined in modules that are imported only when they are needed.
    for package in ("theory", "simulator", "comparison"):
        path = import_module(f"etdtheory.{package}").__path__
        for module in pkgutil.walk_packages(path, f"etdtheory.{package}."):
            import_module(module.name)
    records = [kind for kind in Record.__subclasses__() if kind not in (Result, Algorithm)]
    records += [child for kind in records for child in kind.__subclasses__()]
    sections = {
        "Every public name": [f"etdtheory.{name}" for name in etdtheory.__all__],
        "Every result": paths(Result.__subclasses__()),
        "The parts of results": paths(filter(has_docstring, records), PARTS),
        "Further functions": paths([], FUNCTIONS),
    }
    return "".join(
        f"\n## {title}\n\n```{{eval-rst}}\n{''.join(map(entry, found))}```\n"
        for title, found in sections.items()
    )


def has_docstring(kind: type) -> bool:
    """A dataclass that has none is given its signature as one."""
    return not (kind.__doc__ or "").startswith(f"{kind.__name__}(")


def extend_page(app, name: str, source: list[str]) -> None:
    # MyST does not see the case studies' HTML anchors, so they become labels of its own kind.
    source[0] = re.sub(r'<a id="(\w+)"></a>', r"(\1)=", source[0])
    source[0] = source[0].replace("](../casestudies/README.md#", "](#")
    if name == root_doc:
        source[0] += sidebar(source[0])
    elif name == "docs/reference":
        source[0] += command_help() + docstrings()


def keep_formulas(app, what, name, value, options, lines: list[str]) -> None:
    """Escape what reStructuredText would misread, as in |θ*|, lambda_ and `Answer`s."""

    def escaped(found: re.Match[str]) -> str:
        code, ending = found.groups()
        if ending:
            return rf"{code}\ {ending}"
        return code or rf"\{found[0]}"

    in_example = False
    for number, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line))
        if not in_example:
            lines[number] = re.sub(r"(`[^`]*`)(\w)?|[|*]|_\b", escaped, line)


def setup(app) -> None:
    app.add_lexer("output", TextLexer)
    app.connect("source-read", extend_page)
    # This must come before Napoleon, which adds markup of its own.
    app.connect("autodoc-process-docstring", keep_formulas, priority=400)
