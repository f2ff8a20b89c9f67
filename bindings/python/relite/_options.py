"""Keyword arguments as relite_options."""

from __future__ import annotations

import numbers
import re

from relite import _native
from relite._error import Error


def make_options(device: str, threads: int, reference: bool = False) -> _native.Handle:
    place = re.fullmatch(r"(cpu|cuda)(?::([0-9]{1,9}))?", str(device))
    if not place:
        raise Error(f"unknown device {device!r}; expected 'cpu', 'cuda' or 'cuda:N'")
    # ctypes would wrap a larger number around.
    if not isinstance(threads, numbers.Integral) or abs(int(threads)) >= 2**31:
        raise Error(f"threads must be a small integer, got {threads!r}")

    options = _native.Handle(_native.options_create, _native.options_destroy)
    _native.options_set_device(
        options, _native.DLDevice(_native.DEVICE_TYPES[place[1]], int(place[2] or 0))
    )
    _native.options_set_threads(options, int(threads))
    _native.options_set_reference(options, bool(reference))
    return options
