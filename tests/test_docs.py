"""Every Python and shell example in the manual runs, and every link in it leads somewhere."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

import pytest

from tests.cli.running import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("casestudies/*.md")]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_shell_line(line):
    words = shlex.split(line, comments=True)
    if words[:1] != ["etdtheory"]:
        return
    arguments, saved = (words[1:-2], words[-1]) if words[-2:-1] == [">"] else (words[1:], None)
    done = run(*arguments)
    assert done.status == (1 if line.endswith("# exits 1") else 0), f"{line}\n{done.out}{done.err}"
    if saved:
        Path(saved).write_text(done.out, encoding="utf-8")


@pages
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    blocks = re.findall(r"^ *```(\w+)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, code in blocks:
        if named := re.match(r"# (\S+\.(toml|py))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
        if language == "python":
            exec(compile(dedent(code), str(page), "exec"), namespace)
        elif language == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_shell_line(line)


@pages
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_real_output():
    (shown,) = re.findall(r"```output\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.S)
    headline, *theory = filter(None, shown.splitlines())
    done = run("verify", "five-state")
    # The headline's figures come from runs, whose last bits depend on the processor.
    assert done.out.split()[:4] == headline.split()[:4]
    assert [line for line in theory if " ".join(line.split()) not in done.words] == []
