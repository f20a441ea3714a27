"""`python -m casestudies [FOLDER]` rebuilds README.md, sources.md and figures/."""

import argparse
import io
import sys
import textwrap
from pathlib import Path

from PIL import Image

from casestudies.template import STUDIES, Study, run
from etdtheory.display.figures import style
from etdtheory.formatting import decimal, vector
from etdtheory.problem import write_whole

_HEAD = """\
# Case studies

Each study answers one question with one short program. [Check my MDP](../docs/check-my-mdp.md)
explains the terms. The *mean ODE* is the equation of the mean path, and time on its clock is the
sum of the stepsizes. In the figures, bands span the 10th to the 90th percentile of seeded runs.

`python -m casestudies` rebuilds this page, and needs the `gym` extra. The tests hold each study's
values [against their sources](sources.md).
"""

_SOURCES_HEAD = """\
# The case studies against their sources

Each row is a value that a [case study](README.md) computes, beside the one that its source gives.
This page is generated with the studies. The long statistical checks that the manual cites are in
[checks/](checks).
"""


def build(studies: dict[str, Study], folder: Path) -> None:
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    contents, sections, tables = [], [], []
    for number, (name, study) in enumerate(studies.items(), 1):
        write_whole(folder / "figures" / f"{name}.png", _small_png(study))
        contents.append(f"{number}. [{study.question}](#{name})")
        sections.append(_section(number, name, study))
        tables.append(_table(number, study))
    pages = {"README.md": [_HEAD, *contents, "", *sections], "sources.md": [_SOURCES_HEAD, *tables]}
    for page, parts in pages.items():
        write_whole(folder / page, "\n".join(parts).replace("θ*", r"θ\*"))


def _section(number: int, name: str, study: Study) -> str:
    blocks = [
        f'<a id="{name}"></a>',
        f"## {number}. {study.question}",
        f"![The figure of study {number}](figures/{name}.png)",
        *(textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in study.answer),
        f"Code: [{name}.py]({name}.py)",
    ]
    return "\n\n".join(blocks) + "\n"


def _table(number: int, study: Study) -> str:
    rows = [
        (c.what, vector(c.computed, 5), vector(c.expected, 5), decimal(c.tolerance, 2), c.source)
        for c in study.comparisons
    ]
    table = [("Quantity", "Computed", "Expected", "Tolerance", "Source"), ["---"] * 5, *rows]
    lines = ("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |\n" for row in table)
    return f"## {number}. {study.question}\n\n{''.join(lines)}"


def _small_png(study: Study) -> bytes:
    """With a palette, a third of the size. A figure with many panels is coarser, to stay small."""
    dpi, colors = (110, 255) if len(study.panels) <= 9 else (85, 64)
    image = Image.open(io.BytesIO(style.render(study.panels[0].figure, dpi=dpi))).convert("RGB")
    file = io.BytesIO()
    image.quantize(colors, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        file, "png", optimize=True
    )
    return file.getvalue()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m casestudies", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    folder, studies = parser.parse_args().folder, {}
    for name in STUDIES:
        print(name, file=sys.stderr)
        studies[name] = run(name)
    build(studies, folder)
    misses = [c for study in studies.values() for c in study.comparisons if not c.agrees]
    for miss in misses:
        print(f"Does not agree: {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
