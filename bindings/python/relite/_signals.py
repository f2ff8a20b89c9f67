"""Lets Python's signal handlers, such as the one for Ctrl-C, run during a long run."""

from __future__ import annotations

import ctypes
from collections.abc import Generator

from relite import _native


def cancel_callback() -> object:
    """A relite_cancel_fn that cancels when a handler raises, and has the run raise the same."""
    answers = _answers()
    next(answers)
    return _native.CancelFunction(answers.send)


# A function would not do: handlers can run on entry, before its `try`, and ctypes drops what they
# raise. A generator resumes inside the `try`.
def _answers() -> Generator[bool, None, None]:
    cancel = False
    while True:
        try:
            while True:
                yield cancel
                cancel = False
                ctypes.pythonapi.PyErr_CheckSignals()
        except GeneratorExit:
            return
        except BaseException as error:
            _native.keep_raised(error)
            cancel = True
