"""What a command can raise."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path


class LodscopeError(Exception):
    """The base of lodscope's errors. `file` is None if no file is at fault, as with a wrong option.

    One bad asset does not stop a batch. `others` then has the rest of its errors, and `result` what was done.
    """

    def __init__(self, cause: str, file: Path | None = None) -> None:
        super().__init__(cause, file)
        self.cause = cause
        self.file = file
        self.others: Sequence[LodscopeError] = ()
        self.result: object = None

    def __str__(self) -> str:
        return self.cause if self.file is None else f"{self.file}: {self.cause}"


class InputError(LodscopeError):
    """A file or an option is wrong."""


class InternalError(LodscopeError):
    """A bug in lodscope, or a program that cannot run."""


class Cancelled(LodscopeError):
    """The command was stopped. The next run finishes any save that it had begun."""
