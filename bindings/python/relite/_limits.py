"""The limit on the memory that Relite holds in this process."""

from __future__ import annotations

import ctypes
import numbers

from relite import _native
from relite._error import Error


def set_memory_limit(limit: int | None) -> None:
    """Limits the bytes of host memory that all models in this process hold together.

    A call that would pass the limit raises `Error` with the code "out_of_memory". None restores the
    default: three quarters of the machine's memory, or of its cgroup's limit if that is lower.
    """
    _native.set_memory_limit(native_limit(limit, "the memory limit"))


def memory_limit() -> int:
    """The current limit, in bytes."""
    limit = ctypes.c_size_t()
    _native.memory_usage(None, limit)
    return limit.value


def memory_in_use() -> int:
    """The bytes that count against the limit now. The arrays that runs have returned are part."""
    in_use = ctypes.c_size_t()
    _native.memory_usage(in_use, None)
    return in_use.value


def native_limit(limit: object, what: str) -> int:
    """As the C API takes it, with 0 for the default."""
    if limit is None:
        return 0
    if not isinstance(limit, numbers.Integral) or int(limit) < 1:
        raise Error(f"{what} must be a positive integer or None, got {limit!r}")
    return min(int(limit), 2**63 - 1)
