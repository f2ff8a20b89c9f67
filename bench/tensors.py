"""Named tensors: storing them, and measuring how far two sets differ."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]

# The largest accepted value of `relative_error`.
TOLERANCE = 1e-4


def save_tensors(folder: Path, tensors: Tensors) -> None:
    """Writes one NAME.npy per tensor, a form that `relite run` reads too."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, tensor in tensors.items():
        np.save(folder / f"{name}.npy", tensor)


def load_tensors(folder: Path) -> Tensors:
    return {file.stem: np.load(file) for file in sorted(folder.iterdir())}


def relative_error(actual: Tensors, expected: Tensors) -> float:
    """The largest difference in any output, over that output's largest expected magnitude.

    Infinite when names, shapes or types differ, or when a value is not finite.
    """
    if not expected or actual.keys() != expected.keys():
        return math.inf
    return max(_tensor_error(actual[name], expected[name]) for name in expected)


def _tensor_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return math.inf
    if not (np.isfinite(actual).all() and np.isfinite(expected).all()):
        return math.inf
    difference = float(np.abs(actual.astype(np.float64) - expected).max(initial=0))
    if difference == 0:
        return 0.0
    magnitude = float(np.abs(expected).max())
    return difference / magnitude if magnitude else math.inf
