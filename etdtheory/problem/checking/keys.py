"""Which keys a draft must have, and which go together."""

from etdtheory.errors import ProblemError
from etdtheory.problem.messages import unexpected
from etdtheory.problem.values.draft import DYNAMICS_KEYS, POLICIES, Draft

# For each form of the dynamics: the keys that it needs, and those that it may have.
_FORMS = {
    "transitions": (("target", "behavior"), ("actions",)),
    "P": (("target", "behavior"), ("actions", "R", "layout", "s_indices", "a_indices")),
    "target_chain": (("behavior_chain",), ("R",)),
}
_INSTEAD = {
    ("target", "target_chain"): "The policy is the chain, so give `target_chain`",
    ("behavior", "target_chain"): "The policy is the chain, so give `behavior_chain`",
    ("R", "transitions"): "Give each record its `reward`",
}
_GIVE_GAMMA = " Give a discount: --set gamma=0.99 on the command line, or gamma=0.99 in Python."
_EASILY_STRAYED = (*POLICIES, "gamma", "lambda", "interest", "start", "features", "theta0", "R")


def form_of(draft: Draft) -> str:
    """The key that holds the dynamics."""
    forms = [form for form in _FORMS if form in draft]
    if len(forms) != 1:
        got = " and ".join(f"`{form}`" for form in forms) or "no dynamics"
        raise ProblemError(
            f"The problem has {got}. Give exactly one of `transitions`, `P`, "
            "or `target_chain` with `behavior_chain`."
        )
    needed, allowed = _FORMS[forms[0]]
    for key in (*DYNAMICS_KEYS, "actions", "target", "behavior"):
        if key in draft and key not in (*forms, *needed, *allowed):
            cure = _INSTEAD.get((key, forms[0]), "Remove it")
            raise ProblemError(f"`{key}` does not go with `{forms[0]}`. {cure}.")
    if missing := [f"`{key}`" for key in ("gamma", "features", *needed) if key not in draft]:
        cure = _GIVE_GAMMA * ("gamma" not in draft)
        raise ProblemError(f"The problem lacks {' and '.join(missing)}.{cure}")
    return forms[0]


def word_of(draft: Draft, key: str, default: str, other: str) -> str:
    """The value of a key that is one of two words."""
    word = draft.get(key, default)
    if not isinstance(word, str) or word.lower() not in (default, other):
        raise unexpected(key, word, f'"{default}" or "{other}"')
    return word.lower()


def check_nothing_strayed(draft: Draft) -> None:
    """In TOML, a key that is typed below a heading belongs to that heading's table."""
    records = draft.get("transitions")
    last = records[-1] if isinstance(records, list) and records else None
    for heading, table in (("[parameters]", draft.get("parameters")), ("[[transitions]]", last)):
        for name, value in table.items() if isinstance(table, dict) else ():
            key = "R" if name == "R" and not records else str(name).lower()
            bare = isinstance(value, int | float | str | list)
            listing = key == "terminal" and (isinstance(value, list) or value == "absorbing")
            if ((bare and key in _EASILY_STRAYED) or listing) and key not in draft:
                raise ProblemError(
                    f"`{name}` is inside {heading}. Move it above that heading"
                    + (", or declare a parameter as { value = … }." if table is not last else ".")
                )
