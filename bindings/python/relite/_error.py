"""The one exception type."""

from __future__ import annotations


class Error(Exception):
    """A failure of any Relite call. The model or operator stays usable.

    `code` is one of "invalid_argument", "invalid_model", "unsupported", "io_error",
    "out_of_memory", "device_error", "cancelled", "callback_failed" and "internal_error".
    """

    # Tracebacks and pickles then use the public name.
    __module__ = "relite"

    def __init__(self, message: str, code: str = "invalid_argument") -> None:
        super().__init__(message)
        self.code = code
