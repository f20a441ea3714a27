"""A certificate's claims, and how to have them checked."""

from flint import fmpq

from etdtheory.display.document import Document, Headline, Paragraph, Table
from etdtheory.display.views.context import title
from etdtheory.formatting import rounded_down, rounded_up, vector
from etdtheory.theory.certificate import Certificate


def describe(certificate: Certificate) -> Document:
    claims, analysis = certificate.claims, certificate.analysis
    short = {
        "theta": lambda texts: vector([fmpq(text) for text in texts]),
        "c": lambda _: rounded_down(analysis.c),
        "radius": lambda _: rounded_up(analysis.radius.lemma),
        "definite_on_span": lambda holds: "yes" if holds else "no",
    }
    rows = [(name, short.get(name, str)(x)) for name, x in claims.items() if x is not None]
    return [
        Headline(f"A certificate with {len(rows)} claims."),
        title(analysis),
        Table(rows),
        Paragraph(
            "To check it, save it as FILE.json, and run `etdtheory checker > checker.py` and "
            "`python checker.py FILE.json`.",
            "quiet",
        ),
    ]
