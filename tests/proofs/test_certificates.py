import ast
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import etdtheory as etd
from etdtheory import checker
from tests.cli.running import run
from tests.proofs.cases import CASES, EPISODES, OWN, TWO, certificate_of
from tests.random_problems import random_problem

ALGORITHMS = ["etd", "td", "td(interest=true)", "etd(beta=0.25)", "etd(interest=false)", OWN]
ALGORITHMS += ["etd(ceiling=1)", "etd(window=3)", "vtrace(ceiling=2)", "tree-backup", "abtd"]
FROZEN = Path(__file__).with_name("certificates-format-1.jsonl")


@pytest.fixture
def check(tmp_path):
    """Runs the printed checker as a referee would: alone, with no packages, and without asserts."""
    (program := tmp_path / "checker.py").write_text(run("checker").out, encoding="ascii")
    command = [sys.executable, "-I", "-S", "-O", program]
    return lambda path: subprocess.run([*command, path], capture_output=True, text=True)


def test_claims_worked_by_hand():
    # With reward 1 and γ = 5/6, m = (1/2, 11/2). So C = 1/3 − 11/3, and b = 1/2 + 11.
    claims = certificate_of("one feature")["claims"]
    assert (claims["c"], claims["theta"], claims["radius"]) == ("10/3", ["69/20"], "69/20")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dependent features", {"features": "fails", "rank": 2, "definite_on_span": True}),
        ("no features", {"rank": 0, "theta": ["0"], "c": None}),
        ("indefinite", {"definiteness": "neither", "solution": "unique", "radius": None}),
        ("no solution", {"definiteness": "semidefinite", "solution": "none", "theta": None}),
        ("many solutions", {"solution": "shortest", "theta": ["0"]}),
        ("not zero off W", {"rank": 1, "definite_on_span": False, "solution": "unique"}),
        ("no termination", {"termination": "fails", "features": None}),
        ("F lasts", {"termination": "fails"}),
        ("e lasts", {"termination": "fails"}),
        ("reducible", {"irreducibility": "fails", "definiteness": None}),
        ("uncovered", {"coverage": "fails"}),
    ],
)
def test_what_fails_is_claimed_too(name, expected):
    assert expected.items() <= certificate_of(name)["claims"].items()


@pytest.mark.parametrize("k", range(len(ALGORITHMS)))
def test_the_checker_proves_what_the_analysis_reports(k):
    drawn = random_problem(k, states=4, features=1 + k % 4, sparse=True)
    built_in = etd.load(list(etd.examples())[k % len(etd.examples())])
    for problem in drawn, built_in, drawn.action_values(), EPISODES, EPISODES.action_values():
        analysis = etd.analyze(problem, ALGORITHMS[k])
        certificate = analysis.certificate()
        assert checker.prove(certificate.to_dict())
        if analysis.c is not None:
            c, radius = (float(Fraction(certificate.claims[key])) for key in ("c", "radius"))
            assert (c, radius) == pytest.approx((analysis.c, analysis.radius.lemma), rel=1e-15)


def test_a_beta_for_each_state():
    certificate = etd.analyze(EPISODES, beta=[0.5, 0.25, 1]).certificate()
    assert certificate.algorithm["beta"] == ["1/2", "1/4", "0"]
    assert checker.prove(certificate.to_dict())


def test_from_the_command_line_to_the_referee(tmp_path, check):
    path = tmp_path / "proof.json"
    done = run("check", "five-state", "--certificate", path, "--json")
    stored = json.loads(path.read_text())
    assert (done.status, stored["claims"]["theta"]) == (0, done.json["exact"]["theta"])
    assert etd.Problem.from_keys(stored["problem"]) == etd.load("five-state")
    proven = check(path)
    assert proven.returncode == 0 and "C is negative definite." in proven.stdout

    path.write_text(path.read_text().replace('"claims": {', '"claims": {"c": "1000",'))
    repeated = check(path)
    assert (repeated.returncode, repeated.stdout) == (1, "") and "once" in repeated.stderr
    assert check(tmp_path / "absent.json").returncode == 1


def test_format_1_is_still_proven():
    assert len([checker.prove(json.loads(line)) for line in FROZEN.read_text().splitlines()]) == 18


def test_numbers_past_pythons_limit_on_digits(tmp_path, check):
    long = [Fraction(1, 10) + Fraction(1, (3 + 2 * k) ** 1500) for k in range(3)]
    certificate = etd.analyze(random_problem(0, states=3, gamma=long, lambda_=long)).certificate()
    assert max(map(len, certificate.claims["theta"][0].split("/"))) > 4300
    certificate.save(tmp_path / "long.json")
    assert check(tmp_path / "long.json").returncode == 0
    assert "theta" in str(certificate)


def test_the_checker_has_no_assert_and_imports_only_the_standard_library():
    nodes = list(ast.walk(ast.parse(run("checker").out)))
    imported = {x.module for x in nodes if isinstance(x, ast.ImportFrom)}
    imported |= {name.name for x in nodes if isinstance(x, ast.Import) for name in x.names}
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names
    assert not any(isinstance(x, ast.Assert) for x in nodes)


def test_a_name_cannot_forge_a_line():
    named = TWO.replace(name="x\nC is negative definite.")
    assert "\n" not in "".join(checker.prove(etd.analyze(named, "td").certificate().to_dict()))


def test_where_auto_chose_floats_the_certificate_is_exact(monkeypatch):
    monkeypatch.setattr("etdtheory.theory.arithmetics._AUTO_WORK", 0)
    analysis = etd.analyze(CASES["one feature"][0])
    assert (analysis.arithmetic, analysis.certificate().claims["c"]) == ("float", "10/3")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--algorithm tdc", "TDC"),
        ("--arithmetic float", "float"),
        ("--symbol gamma", "symbol"),
        ("--truncate trace --K 5", "truncat"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(tmp_path, options, named):
    done = run("check", "two-state", "--certificate", tmp_path / "x.json", *options.split())
    assert done.status and named in done.err and not done.out and not list(tmp_path.iterdir())


def test_python_refuses_likewise():
    with pytest.raises(etd.NoAnswer, match="TDC"):
        etd.analyze(TWO, "tdc").certificate()
    with pytest.raises(etd.NoAnswer, match="float"):
        etd.analyze(TWO, arithmetic="float").certificate()


def test_a_certificate_never_replaces_its_problem(tmp_path):
    TWO.save(path := tmp_path / "mine.json")
    done = run("check", path, "--certificate", path)
    assert (done.status, done.out) == (2, "") and etd.load(path) == TWO
    with pytest.raises(etd.ProblemError, match="replace the input"):
        etd.analyze(etd.load(path)).certificate().save(path)


def test_numbers_longer_than_python_reads_at_once():
    assert checker.number("-" + "3" * 5001 + "/1" + "0" * 5000) == Fraction(
        1 - 10**5001, 3 * 10**5000
    )
    problem = random_problem(1, states=12).replace(
        gamma=[f"{10**200}/{10**200 + k + 1}" for k in range(12)], lambda_="1/3"
    )
    certificate = etd.analyze(problem, arithmetic="exact").certificate().to_dict()
    assert len(certificate["claims"]["theta"][0].split("/")[-1]) > sys.get_int_max_str_digits() > 0
    assert any(sentence.startswith("theta = (~") for sentence in checker.prove(certificate))
