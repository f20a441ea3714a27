"""Yes, no and undecided, as one type that cannot be taken for a Boolean."""

from enum import Enum
from typing import NoReturn


class Answer(Enum):
    """The answer to a question that the arithmetic may leave open.

    `if answer` raises, because it would take undecided for no. Write `answer is Answer.YES` or
    `answer is Answer.NO`. The operators &, | and ~ leave a result open only where the open
    operand could change it.

    >>> Answer.UNDECIDED & Answer.NO, Answer.UNDECIDED | Answer.NO
    (<Answer.NO: False>, <Answer.UNDECIDED: None>)
    """

    YES = True
    NO = False
    UNDECIDED = None

    def __bool__(self) -> NoReturn:
        raise TypeError("An Answer may be undecided. Compare it with Answer.YES or Answer.NO.")

    def __invert__(self) -> "Answer":
        return self if self is Answer.UNDECIDED else Answer(not self.value)

    def __and__(self, other: "Answer") -> "Answer":
        if Answer.NO in (self, other):
            return Answer.NO
        return self if other is Answer.YES else Answer.UNDECIDED

    def __or__(self, other: "Answer") -> "Answer":
        return ~(~self & ~other)


YES, NO, UNDECIDED = Answer.YES, Answer.NO, Answer.UNDECIDED
