"""Turns what the megenginelite package returns into JSON values that can be compared."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import megenginelite as lite
import numpy as np

Observations = Iterator[tuple[str, Any]]


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the name of the exception. The two libraries word their messages freely."""
    try:
        return describe(function(*arguments))
    except (RuntimeError, AttributeError, KeyError) as error:
        return type(error).__name__


def describe(value: Any) -> Any:
    if isinstance(value, lite.LiteTensor):
        values = describe(value.to_numpy())
        return [describe(value.layout), value.nbytes, value.is_continue, values]
    if isinstance(value, lite.LiteLayout):
        return [value.shapes, value.data_type]
    if isinstance(value, lite.LiteIO):
        return [value.name, value.is_host, value.io_type, describe(value.config_layout)]
    if isinstance(value, np.ndarray):
        return [value.dtype.name, value.tolist()]
    if isinstance(value, (list, tuple)):
        return [describe(item) for item in value]
    return value


def counting(*shape: int, dtype: str = "float32") -> Any:
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def tensor_of(array: Any) -> Any:
    tensor = lite.LiteTensor(lite.LiteLayout(array.shape, array.dtype))
    tensor.set_data_by_copy(array)
    return tensor


def address(tensor: Any) -> int:
    return int(tensor.get_ctypes_memory().value)
