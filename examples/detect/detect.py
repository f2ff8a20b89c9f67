"""Finds objects in a photograph with a YOLOX model, and draws their boxes."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import relite
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw, ImageFont, ImageOps

STRIDES = (8, 16, 32)  # The pixels between the cells of each of the model's grids.
PADDING = (114, 114, 114)  # As in training.
MAX_OVERLAP = 0.45  # Boxes of one class that share more of their union are one object.

Floats = NDArray[np.float32]


class Detection(NamedTuple):
    category: int
    score: float
    box: Floats  # Left, top, right, bottom.


def to_input(image: Image.Image, width: int, height: int) -> tuple[Floats, float]:
    """The image in the top left corner of the input, as BGR in 0..255, and its scale there."""
    scale = min(width / image.width, height / image.height)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    canvas = Image.new("RGB", (width, height), PADDING)
    canvas.paste(image.resize(size, Image.Resampling.BILINEAR))
    # Relite reads this view in place, although it is reversed and transposed.
    return np.asarray(canvas, np.float32)[None, :, :, ::-1].transpose(0, 3, 1, 2), scale


def to_boxes(rows: Floats, width: int, height: int) -> Floats:
    """Each row starts with a centre relative to its cell, and the logarithm of a size in cells."""
    grids = (
        (x, y, stride)
        for stride in STRIDES
        for y in range(height // stride)
        for x in range(width // stride)
    )
    cells = np.array(list(grids), np.float32)
    centres = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
    sizes = np.exp(rows[:, 2:4]) * cells[:, 2:]
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def overlap(a: Floats, b: Floats) -> float:
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod()
    return float(shared / ((a[2:] - a[:2]).prod() + (b[2:] - b[:2]).prod() - shared))


def detect(model: relite.Model, image: Image.Image, threshold: float) -> list[Detection]:
    (port,) = model.inputs
    height, width = (extent or 416 for extent in (port.shape or (None,) * 4)[2:])
    pixels, scale = to_input(image, width, height)
    ((rows,),) = model.run({port.name: pixels}).values()

    boxes = to_boxes(rows, width, height) / np.float32(scale)
    scores = rows[:, 4:5] * rows[:, 5:]  # That there is an object, and that it is of each class.
    best = scores.max(axis=1)
    kept: list[Detection] = []
    for row in sorted(np.flatnonzero(best >= threshold), key=lambda row: -best[row]):
        found = Detection(int(scores[row].argmax()), float(best[row]), boxes[row])
        rivals = (other.box for other in kept if other.category == found.category)
        if all(overlap(found.box, rival) <= MAX_OVERLAP for rival in rivals):
            kept.append(found)
    return [found._replace(box=found.box.clip(0, np.array(image.size * 2) - 1)) for found in kept]


def draw(image: Image.Image, detection: Detection, caption: str) -> None:
    pen = ImageDraw.Draw(image)
    line = max(2, max(image.size) // 300)
    font = ImageFont.load_default(7 * line)
    colour = ImageColor.getrgb(f"hsv({detection.category * 137 % 360}, 70%, 100%)")
    left, top, right, bottom = map(round, detection.box.tolist())
    pen.rectangle((left, top, right, bottom), outline=colour, width=line)
    pen.rectangle((left, top, left + font.getlength(caption) + 2 * line, top + 9 * line), colour)
    pen.text((left + line, top), caption, "black", font)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("image", type=Path)
    parser.add_argument("--output", type=Path, default=Path("boxes.png"))
    parser.add_argument("--labels", type=Path, default=Path(__file__).with_name("coco.txt"))
    parser.add_argument("--threshold", type=float, default=0.3, help="the least score to show")
    arguments = parser.parse_args()

    labels = arguments.labels.read_text(encoding="utf-8-sig").splitlines()
    image = Image.open(arguments.image).convert("RGB")
    ImageOps.exif_transpose(image, in_place=True)
    for detection in detect(relite.Model(arguments.model), image, arguments.threshold):
        caption = f"{labels[detection.category]} {detection.score:.0%}"
        print(caption, *map(round, detection.box.tolist()))
        draw(image, detection, caption)
    image.save(arguments.output)


if __name__ == "__main__":
    main()
