"""Trains the bundled digit classifier, and writes digits.mge, the sample and labels.txt."""

from __future__ import annotations

import argparse
import struct
import zlib
from pathlib import Path

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np
from megengine.autodiff import GradManager
from megengine.optimizer import Adam
from megengine.utils.comp_graph_tools import GraphInference
from numpy.typing import NDArray

from examples.digits.drawing import SIZE, draw_digit

LABELS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
STEPS = 600
BATCH_SIZE = 50
LEARNING_RATE = 3e-3
HELD_OUT_DIGITS = 2000


def draw_batch(
    count: int, random: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    digits = random.integers(len(LABELS), size=count, dtype=np.int32)
    return np.stack([draw_digit(digit, random) for digit in digits])[:, None], digits


def build_features() -> M.Module:
    layers = []
    for inputs, outputs in ((1, 16), (16, 32), (32, 32)):
        convolution = M.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        layers += [convolution, M.BatchNorm2d(outputs), M.ReLU(), M.MaxPool2d(2)]
    return M.Sequential(*layers)


class Classifier:
    def __init__(self) -> None:
        self.features = build_features()
        self.head = M.Linear(32 * (SIZE // 8) ** 2, len(LABELS))

    def logits(self, images: mge.Tensor) -> mge.Tensor:
        return self.head(F.flatten(self.features(images), 1))


def train(classifier: Classifier, random: np.random.Generator) -> None:
    parameters = [*classifier.features.parameters(), *classifier.head.parameters()]
    gradients = GradManager().attach(parameters)
    optimizer = Adam(parameters, lr=LEARNING_RATE)
    for step in range(STEPS):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEPS)
        images, digits = draw_batch(BATCH_SIZE, random)
        with gradients:
            loss = F.loss.cross_entropy(classifier.logits(mge.Tensor(images)), mge.Tensor(digits))
            gradients.backward(loss)
        optimizer.step().clear_grad()
        if step % 100 == 0:
            print(f"step {step}: loss {loss.item():.3f}")
    classifier.features.eval()


def dump(classifier: Classifier, file: Path) -> None:
    traced = mge.jit.trace(
        lambda image: F.softmax(classifier.logits(image), axis=1),
        symbolic=True,
        capture_as_const=True,
    )
    traced(mge.Tensor(np.zeros((1, 1, SIZE, SIZE), np.float32)))
    traced.dump(str(file), arg_names=["image"], output_names=["probabilities"])


def encode_png(image: NDArray[np.uint8]) -> bytes:
    """An 8-bit grey PNG."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", image.shape[1], image.shape[0], 8, 0, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in image)
    chunks = [chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    np.random.seed(0)  # MegEngine draws initial weights from both generators.
    mge.random.seed(0)
    classifier = Classifier()
    train(classifier, np.random.default_rng(1))
    dump(classifier, folder / "digits.mge")

    held_out = np.random.default_rng(2)
    sample = np.rint(draw_digit(7, held_out) * 255).astype(np.uint8)
    (folder / "sample.png").write_bytes(encode_png(sample))
    (folder / "sample.pgm").write_bytes(f"P5\n{SIZE} {SIZE}\n255\n".encode() + sample.tobytes())
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    images, digits = draw_batch(HELD_OUT_DIGITS, held_out)
    outputs = GraphInference(str(folder / "digits.mge")).run(inp_dict={"image": images})
    correct = (outputs["probabilities"].argmax(axis=1) == digits).sum()
    print(f"digits.mge gets {correct} of {HELD_OUT_DIGITS} held-out digits right")


if __name__ == "__main__":
    main()
