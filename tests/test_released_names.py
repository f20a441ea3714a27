"""Every name that the manual of release 0.1.0 shows still works. Nothing leaves these lists."""

import inspect
from functools import cache
from operator import attrgetter
from pkgutil import resolve_name

import pytest

import etdtheory as etd
from etdtheory.simulator import stream
from tests.cli.running import run

METHOD = "algorithm beta arithmetic"
VARIANT = "truncate K psi perturbation"
RUNS = f"stepsize radius steps runs seed record burn_in algorithm beta start theta0 F0 e0 {VARIANT}"

# What can be imported from etdtheory, with the keywords that the manual names.
CALLABLES = {
    "NoAnswer": "",
    "ProblemError": "",
    "Problem.from_arrays": "layout s_indices a_indices target_chain behavior_chain",
    "Problem.from_gymnasium": "",
    "Problem.from_keys": "",
    "Problem.from_transitions": "all_states all_actions untried",
    "aggregation": "groups sparse",
    "analyze": f"problem {METHOD}",
    "closed_forms": "algorithm beta symbols fixed",
    "epsilon_greedy": "epsilon",
    "epsilon_mixed": "policy epsilon",
    "examples": "",
    "garnet": "states actions branching features seed",
    "greedy_optimal": "problem",
    "least_squares": "steps record truncate",
    "load": "source parameters",
    "load_runs": "",
    "noise": f"{METHOD} accuracy confidence",
    "replay": "stepsize radius",
    "sample": "steps seed run",
    "scan": "over from_ to algorithm beta",
    "simulate": f"{RUNS} threads progress",
    "sweep": "executor",
    "theorem": f"radius delta stepsize m runs budget {VARIANT}",
    "tile_coding": "points tiles tilings sparse",
    "truncation": "K psi delta budget",
    "verify": "runs expect stepsize steps burn_in radius budget theta0 threads progress",
    "display.figures.curves.distance_against_stepsize": "",
    "display.figures.curves.distance_against_time": "",
    "display.figures.graph.graph": "ax analysis",
    "display.figures.portrait.Sampled": "",
    "display.figures.portrait.portrait": "ax limit runs",
    "display.figures.states.fits": "ax analysis",
    "display.figures.states.weights": "ax analysis",
    "display.figures.style.axes": "",
    "display.figures.style.save": "",
    "display.report.write_report": "",
    "problem.read_table": "path",
    "simulator.stream": "skip",
    "theory.arithmetics.exact_work": "",
    "theory.dynamics.ode.solve_ode": "C b radius start times",
}

ARRAYS = "P_lambda r_lambda stationary emphasis values C b theta"
PROPERTIES = "defined assumptions termination irreducibility coverage features definite stable"

# For an expression in the values below, the attributes that the manual shows.
ATTRIBUTES = {
    "problem": "replace save action_values index expand dropped",
    "analysis": f"{ARRAYS} states problem arithmetic error_bounds undecided definiteness "
    "definiteness_witness stable theorem_2_1 emphasized span null_directions definite_on_span "
    "undetermined c errors amplification value_error traces.finite_variance episode_factor "
    "limit_set matrices plot to_dict",
    "analysis.exact": f"{ARRAYS} strings",
    "analysis.assumptions": "termination irreducibility coverage features hold",
    "analysis.assumptions.features": "verdict witness reason repair",
    "analysis.radius": "solution no_reflection lemma recommended",
    "limit": "kind point directions solution_side error_bound distance path starting_at plot",
    "limit.equilibria[0]": "point on_boundary multiplier stable center directions extent",
    "limit.endings[0]": "equilibrium",
    "limit.path([1])": "theta reflection first_reflection",
    "noise": "reason V V_error covariance averaged_covariance bias slowest_time plot",
    "noise.advice": "stepsize steps radius averaged_steps limited_by",
    "heavy.follow_on": "finite_variance bounded tail_index mean second_moment spectral_radius",
    "heavy.follow_on.cycle": "states actions product",
    "heavy.eligibility": "finite_variance bounded cycle tail_index",
    "heavy.remedies": "beta lambda_ mixing",
    "forms": f"{ARRAYS} symbols assumptions definiteness definite_on_span stable c radius at "
    "matrices",
    "forms.exact": f"{ARRAYS} c lemma",
    "forms.exceptions[0]": "proven",
    "scan": f"{PROPERTIES} definite_on_span finite_variance at plot",
    "scan.finite_variance[0]": "exact",
    "runs": "final average steps times theta averages diverged problem estimate plot save "
    "settings.to_dict settings.stepsize.assumption",
    "sweep": "save plot",
    "data": "states actions rewards ratios discounts",
    "path": "F M e theta",
    "fit": "C b emphasis theta theta_error running_C",
    "piece": "F",
    "verification": "verdict reason advice",
    "verification.ladder[-1]": "stepsize average.mean average.margins spread",
    "truncation": "least_K",
    "truncation.points[0]": "point margin covariance bias reason equilibrium.on_boundary "
    "equilibrium.stable equilibrium.directions C_K.mean C_K.standard_error b_K.margins",
    "trial": "verdict",
}

SHARED = "--set --target --behavior --features --env-arg --algorithm --beta"
VARIANTS = "--truncate --K --psi"
OPTIONS = {
    "check": f"--arithmetic --json --plot --symbolic --symbol --perturbation {VARIANTS}",
    "matrices": f"--arithmetic --json --latex --symbolic --symbol --perturbation {VARIANTS}",
    "limit": f"--json --plot --radius --start {VARIANTS}",
    "noise": "--json --plot --accuracy --confidence",
    "scan": "--json --plot --over --from --to",
    "simulate": f"--json --plot --stepsize --radius --steps --runs --seed --save {VARIANTS} "
    "--burn-in --lambda --scheduler",
    "verify": f"--json --plot --report --budget --expect --runs-from --radius --seed {VARIANTS}",
    "theorem": f"--json --plot --radius --delta --stepsize --budget {VARIANTS}",
    "truncation": f"--json --plot --delta --budget {VARIANTS}",
    "explore": "--radius --seed --port --no-browser",
}


@cache
def values():
    five, two = etd.load("five-state"), etd.load("two-state")
    short = {"stepsize": 0.001, "radius": 10, "steps": 100}
    data = etd.sample(five, steps=10)
    return {
        "problem": five,
        "analysis": etd.analyze(five),
        "limit": etd.analyze(two, algorithm="td").limit_set(5),
        "noise": etd.noise(five),
        "heavy": etd.noise(two),
        "forms": etd.closed_forms(two, algorithm="td", symbols=["gamma"]),
        "scan": etd.scan(two, over="beta"),
        "runs": etd.simulate(five, **short),
        "sweep": etd.sweep(five, algorithm=["td", "etd"], **short),
        "data": data,
        "path": etd.replay(five, data.states, data.actions, data.rewards, stepsize=0.001),
        "fit": etd.least_squares(five, steps=100, record=2),
        "piece": next(iter(stream(five, **short))),
        "verification": etd.verify(five, budget=1e6),
        "truncation": etd.truncation(five, K=[10], budget=1e6),
        "trial": etd.theorem("5.1", etd.load("baird")),
    }


@pytest.mark.parametrize("name", CALLABLES)
def test_a_function_takes_its_keywords(name):
    found = resolve_name(f"etdtheory.{name}")
    assert callable(found)
    if keywords := CALLABLES[name].split():
        takes = inspect.signature(found)
        takes.bind_partial(**dict.fromkeys(keywords))


@pytest.mark.parametrize("expression", ATTRIBUTES)
def test_a_result_has_its_attributes(expression):
    attrgetter(*ATTRIBUTES[expression].split())(eval(expression, {}, values()))


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_has_its_options(command):
    offered = run(command, "--help").words.replace(",", " ").split()
    assert [each for each in f"{SHARED} {OPTIONS[command]}".split() if each not in offered] == []
