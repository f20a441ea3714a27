"""The manual's examples run and print what it shows, and every link in it leads somewhere."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

import pytest

from tests.cli.running import run

ROOT = Path(__file__).parent.parent
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("casestudies/*.md")]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_shell_line(line):
    words = shlex.split(line, comments=True)
    if words[:1] != ["etdtheory"]:
        return ""
    arguments, saved = (words[1:-2], words[-1]) if words[-2:-1] == [">"] else (words[1:], None)
    done = run(*arguments)
    assert done.status == (1 if line.endswith("# exits 1") else 0), f"{line}\n{done.out}{done.err}"
    if saved:
        Path(saved).write_text(done.out, encoding="utf-8")
    return done.words


def missing_lines(shown, printed):
    """A page may leave lines out, and may wrap them elsewhere."""
    return [line for line in shown.splitlines() if " ".join(line.split()) not in printed]


@pages
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, printed = {}, ""
    blocks = re.findall(r"^ *```(\w+)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, code in blocks:
        if named := re.match(r"# (\S+\.(toml|py))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        if language == "python":
            exec(compile(dedent(code), str(page), "exec"), namespace)
        elif language == "sh":
            printed = " ".join(map(run_shell_line, code.replace("\\\n", "").splitlines()))
        elif language == "output" and page != README:
            assert missing_lines(code, printed) == []


@pages
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_real_output():
    (shown,) = re.findall(r"```output\n(.*?)```", README.read_text(encoding="utf-8"), re.S)
    headline, theory = shown.split("\n", 1)
    done = run("verify", "five-state")
    # The headline's figures come from runs, whose last bits depend on the processor.
    assert done.out.split()[:4] == headline.split()[:4]
    assert missing_lines(theory, done.words) == []
