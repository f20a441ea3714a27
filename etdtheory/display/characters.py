"""Characters that a medium cannot take: control codes anywhere, and Greek outside Unicode."""

import codecs
import unicodedata

SPELL = "etdtheory.spell"
"""An error handler for `str.encode` and for streams, which writes θ as theta."""

_SPELLINGS = {
    **{"λ": "lambda", "Λ": "Lambda", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-"},
    **{"−": "-", "–": "-", "—": "-", "×": "x", "·": "*", "→": "->", "∞": "inf", "√": "sqrt"},
    **{"§": "section ", "⊥": "perp", "∩": "&", "∈": "in", "ᵀ": "^T", "ⁿ": "^n", "²": "^2"},
    **{"⋮": ":", "⁻": "^-", "\N{COMBINING MACRON}": "bar", "“": '"', "”": '"', "’": "'", "≡": "=="},
}
_REORDERING = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def visible(text: str) -> str:
    """The text with its control codes written out, so that none of them acts."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if _acts(c) else c for c in text)


def _acts(character: str) -> bool:
    return unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") or character in _REORDERING


def _spelling(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    words = unicodedata.name(character, "?").split()
    if words[0] == "GREEK" and len(words) == 4:
        return words[3].lower() if words[1] == "SMALL" else words[3].title()
    bare = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return bare or ascii(character)[1:-1]


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelling, error.object[error.start : error.end])), error.end


codecs.register_error(SPELL, _spell)
