"""Keyword arguments as relite_options."""

from __future__ import annotations

import numbers
import os
import re
from typing import NamedTuple

from relite import _custom, _native
from relite._error import Error
from relite._limits import native_limit

ALGORITHM_ATTRIBUTES = {
    "reproducible": 1,
    "naive": 2,
    "amplifies_rounding": 4,
    "tf32_arithmetic": 8,
    "f16_arithmetic": 16,
}
_TF32, _F16 = ALGORITHM_ATTRIBUTES["tf32_arithmetic"], ALGORITHM_ATTRIBUTES["f16_arithmetic"]
# TF32 has float16's mantissa and a wider range, so whoever accepts the one accepts the other.
_PRECISIONS = {"f32": 0, "tf32": _TF32, "f16": _TF32 | _F16}


def parse_device(device: object) -> _native.DLDevice:
    place = re.fullmatch(r"(cpu|cuda)(?::([0-9]{1,9}))?", str(device))
    if not place:
        raise Error(f"unknown device {device!r}; expected 'cpu', 'cuda' or 'cuda:N'")
    return _native.DLDevice(_native.DEVICE_TYPES[place[1]], int(place[2] or 0))


def make_options(device: str, threads: int, precision: str) -> _native.Handle:
    # ctypes would wrap a larger number around.
    if not isinstance(threads, numbers.Integral) or abs(int(threads)) >= 2**31:
        raise Error(f"threads must be a small integer, got {threads!r}")
    if not isinstance(precision, str) or precision not in _PRECISIONS:
        raise Error(f"unknown precision {precision!r}; expected 'f32', 'tf32' or 'f16'")

    options = _native.Handle(_native.options_create, _native.options_destroy)
    _native.options_set_device(options, parse_device(device))
    _native.options_set_threads(options, int(threads))
    _native.options_allow_reduced_precision(options, _PRECISIONS[precision])
    return options


class ModelSettings(NamedTuple):
    """The keyword arguments of `Model` that the library takes."""

    device: str
    threads: int
    reference: bool
    precision: str
    tune: bool
    tuning_cache: str | os.PathLike[str] | None
    loop_limit: int | None
    custom_ops: dict[str, _custom.CustomOp]

    def make_options(self) -> tuple[_native.Handle, list[object]]:
        """Also returns the callbacks, which must outlive the model."""
        options = make_options(self.device, self.threads, self.precision)
        _native.options_set_reference(options, bool(self.reference))
        cache = None if self.tuning_cache is None else _native.encode_path(self.tuning_cache)
        _native.options_set_tuning(options, bool(self.tune), cache)
        _native.options_set_loop_limit(options, native_limit(self.loop_limit, "loop_limit"))
        return options, _custom.add_to_options(options, self.custom_ops)
