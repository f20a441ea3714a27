"""Where the truncated variants come to rest, estimated from sampled traces."""

from etdtheory.comparison.truncation.search import Truncation, truncation

__all__ = ["Truncation", "truncation"]
