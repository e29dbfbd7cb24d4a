"""The one error that readers raise."""

from peafly.errors import PeaflyError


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
