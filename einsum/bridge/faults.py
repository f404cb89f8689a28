"""The two ways in which the bridge itself gives up on a problem."""


class WrongInputError(Exception):
    """The problem or the workload is at fault."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line  # Of the reference, where no frame shows it.


class Refusal(BaseException):
    """A valid program that cannot be traced. The reference's `except Exception` lets it pass."""
