"""Whether runs end up where the theory says."""

from etdtheory.comparison.verify.verification import Verification, verify

__all__ = ["Verification", "verify"]
