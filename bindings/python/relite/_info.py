"""Facts about the library and about model files."""

from __future__ import annotations

import ctypes
import json
import os
from typing import TypedDict

from relite import _native
from relite._error import Error


class TensorDescription(TypedDict):
    """An input or output. None stands for a free extent or rank."""

    name: str
    dtype: str
    shape: list[int | None] | None


class Unsupported(TypedDict):
    """An operator that Relite cannot run, with its number of uses and its ONNX operator set."""

    name: str
    count: int
    reason: str
    domain: str
    version: int


class Description(TypedDict):
    """What `inspect` finds. `operators` counts them under the file's own names."""

    format: str
    producer: str
    inputs: list[TensorDescription]
    outputs: list[TensorDescription]
    operators: dict[str, int]
    unsupported: list[Unsupported]
    weight_bytes: int


def inspect(path: str | os.PathLike[str]) -> Description:
    """Describes a model file, even one with unsupported operators."""
    text = ctypes.c_char_p()
    _native.inspect_file(_native.encode_path(path), None, text)
    try:
        description: Description = json.loads(_native.decode(text.value))
    finally:
        _native.string_destroy(text)
    return description


def isa() -> str:
    """The instruction set in use: "baseline", "avx2" or "avx512". $RELITE_ISA caps it."""
    name = ctypes.c_char_p()
    _native.isa(name)
    return _native.decode(name.value)


def device_count(kind: str) -> int:
    """The number of "cpu" or "cuda" devices. Where CUDA cannot run, the error says why."""
    if not isinstance(kind, str) or kind not in _native.DEVICE_TYPES:
        raise Error(f"unknown kind of device {kind!r}; expected 'cpu' or 'cuda'")
    count = ctypes.c_int32()
    _native.device_count(_native.DEVICE_TYPES[kind], count)
    return count.value


def library_version() -> str:
    """The loaded library's version, as MAJOR.MINOR.PATCH."""
    parts = [ctypes.c_int32() for _ in range(3)]
    _native.version(*parts)
    return ".".join(str(part.value) for part in parts)
