"""Is a user's learner right, and if not, where?

The simulator's own kernel says what is right along the `diagnostics`, and that alone decides the
verdict. To name what went wrong, each of the known `mistakes` is acted out in an `imitation`.
"""

from etdtheory.comparison.audit.auditing import Audit, audit

__all__ = ["Audit", "audit"]
