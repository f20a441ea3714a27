"""The two ways in which a request can go unanswered."""


class ProblemError(ValueError):
    """Bad input. The message says where, what came, and what was expected."""


class NoAnswer(ArithmeticError):
    """The input is sound, but what was asked for does not exist or cannot be decided."""
