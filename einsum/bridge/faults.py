"""The two ways in which the bridge itself gives up on a problem."""


class WrongInputError(Exception):
    """The problem or the workload is at fault."""


class Refusal(BaseException):
    """A valid program that cannot be traced. The reference's `except Exception` lets it pass."""
