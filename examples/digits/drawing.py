"""Draws digits from pen strokes with random distortion, so that training needs no data set."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SIZE = 28

Point = tuple[float, float]
Stroke = list[Point]


def _arc(x: float, y: float, rx: float, ry: float, start: float, end: float) -> Stroke:
    """Part of an ellipse. Angles are in degrees, counterclockwise from three o'clock."""
    angles = np.radians(np.linspace(start, end, 12))
    return list(zip(x + rx * np.cos(angles), y + ry * np.sin(angles)))


# For each digit, the common ways to write it. y points up, and a digit spans -1 to 1 in height.
_STYLES: list[list[list[Stroke]]] = [
    [[_arc(0, 0, 0.6, 1, 0, 360)]],
    [
        [[(0, 1), (0, -1)]],
        [[(-0.4, 0.6), (0.1, 1), (0.1, -1)]],
        [[(-0.4, 0.6), (0, 1), (0, -1)], [(-0.45, -1), (0.45, -1)]],
    ],
    [[[*_arc(0, 0.5, 0.55, 0.5, 160, -35), (-0.6, -1), (0.65, -1)]]],
    [
        [_arc(-0.05, 0.53, 0.55, 0.47, 150, -90), _arc(-0.05, -0.47, 0.62, 0.53, 90, -150)],
        [[(-0.55, 1), (0.55, 1), *_arc(-0.05, -0.4, 0.62, 0.6, 100, -150)]],
    ],
    [
        [[(0.3, -1), (0.3, 1), (-0.7, -0.35), (0.7, -0.35)]],
        [[(-0.45, 1), (-0.6, -0.1), (0.65, -0.1)], [(0.4, 0.9), (0.35, -1)]],
    ],
    [[[(0.55, 1), (-0.4, 1), *_arc(-0.05, -0.38, 0.62, 0.62, 135, -150)]]],
    [[[*_arc(0.4, -0.3, 1, 1.3, 90, 185), *_arc(0, -0.45, 0.58, 0.55, 180, 540)]]],
    [
        [[(-0.65, 1), (0.65, 1), (-0.2, -1)]],
        [[(-0.65, 1), (0.65, 1), (-0.2, -1)], [(-0.3, 0), (0.65, 0)]],
    ],
    [[_arc(0, 0.54, 0.48, 0.46, 0, 360), _arc(0, -0.46, 0.58, 0.54, 0, 360)]],
    [
        [[*_arc(0, 0.48, 0.55, 0.52, 0, 360), (0.35, -1)]],
        [[*_arc(0, 0.48, 0.55, 0.52, 360, 0), *_arc(-0.15, 0.1, 0.72, 1.1, 0, -120)]],
    ],
]

# The centre of every pixel as x + iy, on the scale of the strokes, with a margin around them.
_AXIS = np.linspace(-1.45, 1.45, SIZE)
_PIXELS = (_AXIS - 1j * _AXIS[:, None]).reshape(-1, 1)


def draw_digit(digit: int, random: np.random.Generator) -> NDArray[np.float32]:
    """A SIZE x SIZE image in 0..1, white on black."""
    styles = _STYLES[digit]
    strokes = [np.array(stroke) for stroke in styles[random.integers(len(styles))]]

    # One affine map and one slow wave bend all strokes together, so that they stay joined.
    matrix = np.eye(2) * random.uniform(0.75, 1.1) + random.normal(0, [[0.12, 0.08], [0.15, 0.05]])
    shift = random.normal(0, 0.1, 2)
    frequency, phase = random.normal(0, 1.8, (2, 2)), random.uniform(0, 2 * np.pi, 2)
    paths = [(s @ matrix + shift + 0.1 * np.sin(s @ frequency + phase)) @ [1, 1j] for s in strokes]

    starts = np.concatenate([path[:-1] for path in paths])
    spans = np.concatenate([np.diff(path) for path in paths])
    offsets = _PIXELS - starts
    along = np.clip((offsets * spans.conj()).real / (np.abs(spans) ** 2 + 1e-9), 0, 1)
    distance = np.abs(offsets - along * spans).min(axis=1).reshape(SIZE, SIZE)

    pen_radius, pixel = random.uniform(0.06, 0.19), _AXIS[1] - _AXIS[0]
    ink = np.clip((pen_radius - distance) / pixel + 0.5, 0, 1) * random.uniform(0.75, 1)
    noise = random.normal(0, random.uniform(0, 0.05), ink.shape)
    image: NDArray[np.float32] = np.clip(ink + noise, 0, 1).astype(np.float32)
    return image
