"""What the measurements and the hypotheses add up to. `display.views.support` words it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_

from etdtheory.answer import NO, YES, Answer
from etdtheory.comparison.doubts import Cause, Doubt, weightiest
from etdtheory.comparison.theorems.hypotheses import Hypothesis
from etdtheory.comparison.theorems.measurements import Measurement, TheoremVerdict

_HOPELESS = 1000
"""If short runs fall short by this factor, longer ones are not tried."""


@dataclass(frozen=True, eq=False)
class Findings:
    hypotheses: Sequence[Hypothesis]
    """These are all but the one on K."""
    on_K: Hypothesis | None
    taken: Sequence[Measurement]
    for_every_K: bool
    """Whether the result has a part that holds however small K is."""
    K_was_sought: bool
    """If so, too small a K is our search's failure, and not the user's setting."""

    @cached_property
    def applies(self) -> Answer:
        return reduce(and_, (each.answer for each in self.hypotheses))

    @property
    def large_K(self) -> Answer:
        return YES if self.on_K is None else self.on_K.answer

    @cached_property
    def partial(self) -> bool:
        """Whether only the part that holds for every K is tried, around the rest point."""
        own = any(each.kind == "bound" and not each.needs_large_K for each in self.taken)
        return self.for_every_K and own and self.large_K is not YES and not self.K_was_sought

    @cached_property
    def measurements(self) -> tuple[Measurement, ...]:
        """Those that count, each marked with whether the hypotheses promise it."""
        promised = {False: self.applies, True: self.applies & self.large_K}
        return tuple(
            replace(each, is_promised=promised[each.needs_large_K] is not NO)
            for each in self.taken
            if not (self.partial and each.needs_large_K)
        )

    @cached_property
    def verdict(self) -> TheoremVerdict:
        if self.K_was_sought and self.large_K is not YES and self.applies is not NO:
            return TheoremVerdict.INCONCLUSIVE
        applies = self.applies if self.partial else self.applies & self.large_K
        if applies is not YES:
            return TheoremVerdict.DOES_NOT_APPLY if applies is NO else TheoremVerdict.INCONCLUSIVE
        verdicts = {each.verdict for each in self.measurements}
        if TheoremVerdict.NOT_SUPPORTED in verdicts:
            return TheoremVerdict.NOT_SUPPORTED
        return verdicts.pop() if len(verdicts) == 1 else TheoremVerdict.INCONCLUSIVE

    @property
    def supported_for_every_K(self) -> bool:
        """Whether all that needs no large K is supported."""
        own = (each for each in self.measurements if not each.needs_large_K)
        return all(each.verdict is TheoremVerdict.SUPPORTED for each in own)

    @property
    def doubt(self) -> Doubt | None:
        return weightiest(each.doubt for each in self.measurements if each.doubt)

    @property
    def doubt_on_tails(self) -> Doubt | None:
        """That on heavy tails, even if another is weightier."""
        doubts = (doubt for each in self.measurements for doubt in each.doubts)
        return next(
            (x for x in doubts if x.cause in (Cause.HEAVY_TAILS, Cause.UNKNOWN_TAILS)), None
        )

    @property
    def shortfall(self) -> float:
        """How many times longer runs must at least be for a pass to count, as far as is known."""
        doubts = (doubt for each in self.measurements for doubt in each.doubts)
        return max((x.shortfall for x in doubts if x.voids_a_pass and x.shortfall > 1), default=0)

    @property
    def are_final(self) -> bool:
        """Whether longer runs have nothing to add."""
        if self.verdict is TheoremVerdict.INCONCLUSIVE and (doubt := self.doubt):
            hopeless = self.shortfall > _HOPELESS
            # Runs that meet large enough traces can pass in spite of heavy tails.
            may_pass = doubt.cause is Cause.HEAVY_TAILS and not (
                doubt.voids_a_pass and math.isnan(doubt.needed)
            )
            return hopeless or (doubt.is_beyond_any_budget and not may_pass)
        if self.large_K is NO and self.applies is not NO and not self.K_was_sought:
            return self.supported_for_every_K
        supported = self.verdict is TheoremVerdict.SUPPORTED and not self.partial
        return supported or self.verdict is TheoremVerdict.DOES_NOT_APPLY
