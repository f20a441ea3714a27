import re
from functools import cache
from pathlib import Path

import pytest

from casestudies import collision
from casestudies.__main__ import build
from casestudies.template import STUDIES, Comparison, run

FOLDER = Path(__file__).parents[2] / "casestudies"


@cache
def study(name):
    if name != "collision":
        return run(name)
    stepsizes = [2.0**-k for k in range(4, 12)]
    return collision.study(collision.experiment(stepsizes, [0, 0.9, 1], etas=[1, 16], runs=8))


@pytest.mark.parametrize("name", STUDIES)
def test_computed_values_agree_with_their_sources(name):
    comparisons = study(name).comparisons
    assert comparisons and [each for each in comparisons if not each.agrees] == []


@pytest.mark.parametrize("computed", [[1, 2.1], [1, float("nan")]])
def test_a_comparison_can_fail(computed):
    assert not Comparison("x", computed, [1, 2], "by hand", 0.01).agrees


def test_the_committed_index_has_every_study():
    page = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert re.findall(r"\(figures/(\w+)\.png\)", page) == list(STUDIES)
    assert all((FOLDER / "figures" / f"{name}.png").stat().st_size < 100_000 for name in STUDIES)


def test_a_study_is_rebuilt_as_it_was_committed(tmp_path):
    build({"interest": study("interest")}, tmp_path)
    assert (tmp_path / "figures" / "interest.png").read_bytes().startswith(b"\x89PNG")
    for page, shown in {"README.md": "ETD finds", "sources.md": "| (4, 2) | (4, 2) |"}.items():
        # The study's number differs, so the text is compared from after its last mention.
        text = re.split(r"interest\.png\)|## .*", (tmp_path / page).read_text(encoding="utf-8"))[-1]
        assert shown in text
        assert text in (FOLDER / page).read_text(encoding="utf-8")
