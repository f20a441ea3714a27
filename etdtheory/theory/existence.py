"""Which of the model's arrays exist when a part of Assumption 2.1 fails, or floats give up."""

import numpy as np

from etdtheory.algebra.arithmetic import Array, Undecided
from etdtheory.algebra.rounding import SMALL
from etdtheory.answer import UNDECIDED, YES
from etdtheory.theory import approximation
from etdtheory.theory.assumptions import Assumptions
from etdtheory.theory.model import Model

_LETTERS = {"stationary": "d", "emphasis": "m", "values": "v"}


def model_array(model: Model, name: str) -> Array:
    """By the name that results give it."""
    return getattr(model, _LETTERS.get(name, name))


def compute_arrays(model: Model, found: Assumptions) -> tuple[frozenset[str], list[str]]:
    """Compute the arrays that exist. Give their names, and the reasons for any left open."""
    termination, irreducibility, chains = found.termination, found.irreducibility, []
    if (termination.witness or {}).get("undamped") != "gamma":
        chains.append(["values"])
    if irreducibility.answer is YES or len((irreducibility.witness or {})["closed_classes"]) == 1:
        chains.append(["stationary", "emphasis", "C", "b"] if found.C_exists else ["stationary"])
    exists, undecided = set(), []
    if termination.answer is UNDECIDED:
        undecided.append(f"{termination.reason}")
    for chain in chains:
        try:
            for name in chain:
                model_array(model, name)
                exists.add(name)
        except Undecided as reason:
            undecided.append(f"{_LETTERS.get(name, name)} is undecided: {reason}.")
    if "values" in exists:
        if model.weights.eligibility is None or termination.answer is YES:
            exists |= {"P_lambda", "r_lambda"}
        undecided += _doubts_on_values(model) if model.arithmetic.name == "float" else []
    return frozenset(exists), undecided


def _doubts_on_values(model: Model) -> list[str]:
    """Rewards of both signs can cancel in v, and leave none of its digits when γ is near 1."""
    v = model.v.enclosure()
    scale = max(np.abs(v.mid).max(), np.abs(model.r.floats()).max())
    if v.rad.max() <= max(approximation.LOOSE * scale, SMALL):
        return []
    return [f"v is unreliable: rounding may have moved it by about {v.rad.max():.1g}."]
