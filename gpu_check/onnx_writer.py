"""Writes ONNX's protobuf messages, since the machine may have no `onnx` package."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_IR_VERSION, _OPSET = 8, 17
_ELEMENT_TYPES = {"float32": 1, "int64": 7, "float16": 10}
_INT, _INTS = 2, 7  # AttributeProto.AttributeType

_Port = tuple[str, Sequence[int]]  # A name and a shape.


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(fields: dict[int, Any]) -> bytes:
    """Fields by their numbers in onnx.proto. A list is a repeated field, and bytes a message."""
    parts = []
    for number, values in fields.items():
        for value in values if isinstance(values, (list, tuple)) else [values]:
            if isinstance(value, int):
                parts += [_varint(number << 3), _varint(value % 2**64)]
            else:
                payload = value.encode() if isinstance(value, str) else value
                parts += [_varint(number << 3 | 2), _varint(len(payload)), payload]
    return b"".join(parts)


def _attribute(name: str, value: int | Sequence[int]) -> bytes:
    if isinstance(value, int):
        return _message({1: name, 3: value, 20: _INT})
    return _message({1: name, 8: value, 20: _INTS})


class GraphWriter:
    """A graph whose floats all have one type, with one input and one output of a free batch."""

    def __init__(self, float_type: str) -> None:
        self._float_type = float_type
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Returns the output's name. An input is a value's name, or else a constant."""
        output = output or f"{operator}{len(self._nodes)}"
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        encoded = [_attribute(*item) for item in attributes.items()]
        self._nodes.append(_message({1: names, 2: output, 3: output, 4: operator, 5: encoded}))
        return output

    def model(self, source: _Port, result: _Port, source_type: str = "") -> bytes:
        """The input is a float too, unless `source_type` says otherwise."""
        ports = {11: self._port(*source, source_type), 12: self._port(*result)}
        graph = _message({1: self._nodes, 2: "graph", 5: self._constants, **ports})
        return _message({1: _IR_VERSION, 7: graph, 8: _message({1: "", 2: _OPSET})})

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        dtype = self._float_type if array.dtype.kind == "f" else "int64"
        data = array.astype(dtype).tobytes()
        self._constants.append(
            _message({1: array.shape, 2: _ELEMENT_TYPES[dtype], 8: name, 9: data})
        )
        return name

    def _port(self, name: str, shape: Sequence[int], dtype: str = "") -> bytes:
        extents = [_message({2: "batch"}), *(_message({1: extent}) for extent in shape[1:])]
        tensor_type = _message(
            {1: _ELEMENT_TYPES[dtype or self._float_type], 2: _message({1: extents})}
        )
        return _message({1: name, 2: _message({1: tensor_type})})
