"""A certificate is drawn as the analysis that it is about."""

from typing import Any

from etdtheory.display.figures import analysis
from etdtheory.result import Place


def draw(certificate: Any, ax: Place = None) -> Any:
    return analysis.draw(certificate.analysis, ax)
