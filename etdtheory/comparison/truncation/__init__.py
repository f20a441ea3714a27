"""Where the truncated variants come to rest, and how far ordinary runs reach."""

from etdtheory.comparison.truncation.search import Truncation, truncation

__all__ = ["Truncation", "truncation"]
