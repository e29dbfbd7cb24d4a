"""The one error that readers raise."""

from peafly.errors import PeaflyError

PARTLY_READ = "partly read"
POD = "pod"
_LOSSES_NAMED = 5


class Unreadable(PeaflyError):
    """A file, or a part of it, gave no text.

    `cause` is a short fixed phrase, by which skips are counted. `detail` says more about this file.
    """

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause, detail)
        self.cause = cause
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


def partly_read(losses: list[str]) -> Unreadable:
    """The error to raise after yielding what could be read."""
    unnamed = len(losses) - _LOSSES_NAMED
    more = f"; and {unnamed:,} more" if unnamed > 0 else ""
    return Unreadable(PARTLY_READ, "; ".join(losses[:_LOSSES_NAMED]) + more)


def too_large(limit: int) -> Unreadable:
    return Unreadable("too large", f"the limit is {limit // 2**20} MB")
