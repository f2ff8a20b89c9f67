"""A network as plain data, because PyTorch and MegEngine share no Python version."""

from __future__ import annotations

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np

from bench.tensors import Tensors


@dataclasses.dataclass
class Step:
    """One call. An argument is a literal, a list of arguments, or {"value": an earlier name}."""

    name: str
    operator: str
    arguments: list[Any]
    options: dict[str, Any]
    # A layer's weights are stored as LAYER.PARAMETER. None for a plain function.
    layer: str | None = None


@dataclasses.dataclass
class Description:
    input_shapes: dict[str, list[int]]
    steps: list[Step]
    outputs: dict[str, str]  # The model's name for an output -> the step that computes it.
    weights: Tensors

    def save(self, file: Path) -> None:
        graph = {
            "input_shapes": self.input_shapes,
            "steps": [dataclasses.asdict(step) for step in self.steps],
            "outputs": self.outputs,
        }
        arrays: dict[str, Any] = {"graph": json.dumps(graph), **self.weights}
        np.savez(file, **arrays)

    @staticmethod
    def load(file: Path) -> Description:
        with np.load(file) as archive:
            weights = dict(archive)
        graph = json.loads(str(weights.pop("graph")))
        steps = [Step(**step) for step in graph["steps"]]
        return Description(graph["input_shapes"], steps, graph["outputs"], weights)
