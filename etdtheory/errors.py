"""The two ways in which a request can go unanswered."""


class ProblemError(ValueError):
    """Bad input. The message says where, what came, and what was expected.

    >>> import etdtheory as etd
    >>> etd.load("two-state", gamma=2)
    Traceback (most recent call last):
    etdtheory.errors.ProblemError: ...gamma...
    """


class NoAnswer(ArithmeticError):
    """The input is sound, but what was asked for does not exist or cannot be decided.

    >>> import etdtheory as etd
    >>> etd.analyze(etd.load("two-state", gamma=1)).limit_set(5)
    Traceback (most recent call last):
    etdtheory.errors.NoAnswer: Assumption 2.1 fails...
    """
