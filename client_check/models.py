"""Dumps the check's models with MegEngine, into the current folder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import megengine
import megengine.functional as functional
import numpy as np


def dump(name: str, function: Callable[..., Any], outputs: Sequence[str], **inputs: Any) -> None:
    traced = megengine.jit.trace(function, symbolic=True, capture_as_const=True)
    traced(*map(megengine.Tensor, inputs.values()))
    traced.dump(f"{name}.mge", arg_names=list(inputs), output_names=list(outputs))


def main() -> None:
    row = np.ones((1, 4), np.float32)
    dump("pair", lambda a, b: (a - b, a * b), ["difference", "product"], data=row, other=row)
    dump(
        "integers",
        lambda pixels, shift: pixels.astype("int32") + shift,
        ["shifted"],
        pixels=np.ones((2, 3), np.uint8),
        shift=np.ones((2, 3), np.int32),
    )
    dump("prefix", lambda x: x[:, : x.max().astype("int32")], ["prefix"], x=row)
    for count in (3, 6, 14, 30):
        names = [f"input{i}" for i in range(count)]
        # Read backwards, so that the order of use is not the order of the arguments.
        dump(
            f"many{count}",
            lambda *rows: functional.concat(rows[::-1]),
            ["joined"],
            **dict.fromkeys(names, row),
        )


if __name__ == "__main__":
    main()
