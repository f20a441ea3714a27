"""What the readings, the doubts on them and the hypotheses add up to. No sentence is made here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_
from typing import Literal

from etdtheory.answer import NO, UNDECIDED, YES, Answer
from etdtheory.comparison.theorems.doubts import Doubt, weightiest
from etdtheory.comparison.theorems.hypotheses import Hypothesis
from etdtheory.comparison.theorems.readings import Reading

TheoremVerdict = Literal["supported", "inconclusive", "not supported", "does not apply"]


def deciding_doubt(reading: Reading) -> Doubt | None:
    """The weightiest of the doubts that keep this reading from counting."""
    doubts = [each for each in reading.doubts if each.decisive or reading.passes is not YES]
    return weightiest(doubts)


@dataclass(frozen=True, eq=False)
class Findings:
    hypotheses: Sequence[Hypothesis]
    """All but the one on K."""
    on_K: Hypothesis | None
    all_readings: Sequence[Reading]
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
        own = any(each.kind == "bound" and not each.needs_large_K for each in self.all_readings)
        return self.for_every_K and own and self.large_K is not YES and not self.K_was_sought

    @cached_property
    def readings(self) -> list[Reading]:
        return [each for each in self.all_readings if not (self.partial and each.needs_large_K)]

    def verdict_of(self, reading: Reading) -> TheoremVerdict:
        """A miss shows even where a hypothesis fails, but a pass then supports nothing."""
        promised = self.applies & self.large_K if reading.needs_large_K else self.applies
        if reading.passes is YES and promised is NO:
            return "does not apply"
        if reading.passes is UNDECIDED or deciding_doubt(reading):
            return "inconclusive"
        return "supported" if reading.passes is YES else "not supported"

    @cached_property
    def verdict(self) -> TheoremVerdict:
        if self.K_was_sought and self.large_K is not YES and self.applies is not NO:
            return "inconclusive"
        applies = self.applies if self.partial else self.applies & self.large_K
        if applies is not YES:
            return "does not apply" if applies is NO else "inconclusive"
        verdicts = {self.verdict_of(reading) for reading in self.readings}
        if "not supported" in verdicts:
            return "not supported"
        return "supported" if verdicts == {"supported"} else "inconclusive"

    @property
    def supported_for_every_K(self) -> bool:
        """Whether all that needs no large K is supported."""
        readings = (each for each in self.readings if not each.needs_large_K)
        return all(self.verdict_of(each) == "supported" for each in readings)

    @property
    def doubt(self) -> Doubt | None:
        """The weightiest over all the readings."""
        doubts = filter(None, map(deciding_doubt, self.readings))
        return weightiest(doubts)
