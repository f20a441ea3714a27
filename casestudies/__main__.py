"""`python -m casestudies [FOLDER]` rebuilds every case study: README.md and figures/."""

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

Each is one short file that answers one question. This page and its figures are generated, and the
tests check every table. Runs are seeded, and bands span the 10th to the 90th percentile of runs.
FrozenLake and MountainCar need the `gym` extra. From the top of the checkout:

```text
python -m casestudies               # this page and its figures
python -m casestudies.benchmarks    # the speed comparisons
```

The long statistical checks that the manual cites are in [checks/](checks).
"""


def build(studies: dict[str, Study], folder: Path) -> None:
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    contents, sections = [], []
    for number, (name, study) in enumerate(studies.items(), 1):
        write_whole(folder / "figures" / f"{name}.png", _small_png(study))
        contents.append(f"{number}. [{study.question}](#{name})")
        sections.append(_section(number, name, study))
    write_whole(folder / "README.md", "\n".join([_HEAD, *contents, "", *sections]))


def _section(number: int, name: str, study: Study) -> str:
    rows = [
        (c.what, vector(c.computed, 5), vector(c.expected, 5), decimal(c.tolerance, 2), c.source)
        for c in study.comparisons
    ]
    table = [("Quantity", "Computed", "Expected", "Tolerance", "Source"), ["---"] * 5, *rows]
    blocks = [
        f'<a id="{name}"></a>',
        f"## {number}. {study.question}",
        f"![{study.question}](figures/{name}.png)",
        *(textwrap.fill(paragraph, 100, break_on_hyphens=False) for paragraph in study.answer),
        "\n".join("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in table),
        f"Code: [{name}.py]({name}.py)",
    ]
    return "\n\n".join(blocks).replace("θ*", r"θ\*") + "\n"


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
