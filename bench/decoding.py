"""Greedy decoding with a key-value cache that the caller carries from step to step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.tensors import Tensors


def empty_cache(input_shapes: Mapping[str, Sequence[int | None] | None]) -> Tensors:
    cache = {}
    for name, shape in input_shapes.items():
        if name.startswith("past.") and shape:
            _, heads, _, width = (extent or 0 for extent in shape)
            cache[name] = np.empty((1, heads, 0, width), np.float32)
    return cache


def decode(
    run: Callable[[Tensors], Tensors], prompt: NDArray[Any], cache: Tensors
) -> Iterator[tuple[int, Tensors]]:
    """Each step's token and outputs. The model reads its own tokens and its own cache."""
    new, seen = prompt, 0
    while True:
        total = seen + new.shape[1]
        outputs = run(
            {
                "input_ids": new,
                "attention_mask": np.ones((1, total), np.int64),
                "position_ids": np.arange(seen, total)[None],
                **cache,
            }
        )
        token = int(outputs["logits"][0, -1].argmax())
        yield token, outputs
        cache = {name: outputs[name.replace("past", "present")] for name in cache}
        new, seen = np.array([[token]]), total
