"""Classifies every image under a folder with Ray Data, across worker processes or machines."""

from __future__ import annotations

import argparse
import csv
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import relite
from numpy.typing import NDArray
from PIL import Image, ImageOps

EXTENSIONS = ["bmp", "jpeg", "jpg", "png", "webp"]
COLUMNS = ["path", "index", "score", "error"]


class Scorer:
    """Turns a batch of image files into rows of COLUMNS. Ray keeps one in each worker."""

    def __init__(
        self, model: relite.Model, mean: Sequence[float] = (0,), std: Sequence[float] = (1,)
    ) -> None:
        self._model = model
        self._input, self._channels, self._size = image_input(model)
        if not {len(mean), len(std)} <= {1, self._channels}:
            raise ValueError(f"mean and std need 1 or {self._channels} value(s)")
        self._mean, self._std = np.array(mean, np.float32), np.array(std, np.float32)

    def __call__(self, batch: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        columns = zip(*map(self._score, batch["bytes"]))
        return dict(zip(COLUMNS, [batch["path"], *map(np.array, columns)]))

    def _score(self, file: bytes) -> tuple[int, float, str]:
        try:
            pixels = self._decode(file)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            return -1, np.nan, type(error).__name__  # One bad file should not end a long job.
        # Relite reads the transposed view in place.
        image = ((pixels - self._mean) / self._std).transpose(2, 0, 1)[None]
        scores = next(iter(self._model.run({self._input: image}).values())).ravel()
        return int(scores.argmax()), float(scores.max()), ""

    def _decode(self, file: bytes) -> NDArray[np.float32]:
        """Height, width and channels, in 0..1."""
        image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = image.convert("L" if self._channels == 1 else "RGB")
        image = image.resize(self._size or image.size, Image.Resampling.BILINEAR)
        return np.atleast_3d(np.asarray(image, np.float32) / np.float32(255))


def image_input(model: relite.Model) -> tuple[str, int, tuple[int, int] | None]:
    """The input's name, its channels, and its width and height unless those are free."""
    if len(model.inputs) == 1:
        (spec,) = model.inputs
        if spec.dtype == np.float32 and spec.shape and len(spec.shape) == 4:
            _, channels, height, width = spec.shape
            if channels == 1 or channels == 3:
                return spec.name, channels, (width, height) if width and height else None
    raise ValueError(f"expected one float32 input [N, 1 or 3, H, W], got {model}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a MegEngine or ONNX classifier")
    parser.add_argument("folder", help="a folder or bucket that every worker can read")
    parser.add_argument("output", type=Path, help="the CSV file to write")
    parser.add_argument("--workers", type=int, default=2, help="processes (default: 2)")
    parser.add_argument("--threads", type=int, default=1, help="CPUs for each (default: 1)")
    parser.add_argument("--mean", type=float, nargs="+", default=[0], help="of pixels in 0..1")
    parser.add_argument("--std", type=float, nargs="+", default=[1])
    parser.add_argument("--address", default="local", help="a Ray cluster (default: a new one)")
    arguments = parser.parse_args()
    if min(arguments.workers, arguments.threads) < 1:
        parser.error("--workers and --threads must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    try:
        model = relite.Model(arguments.model, threads=arguments.threads)
        Scorer(model, arguments.mean, arguments.std)  # Fails here, and not in every worker.
    except (relite.Error, ValueError) as error:
        raise SystemExit(f"error: {error}") from error

    is_local = arguments.address == "local"
    if is_local:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        # Despite its name, this makes loopback the cluster's address on Linux too.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    import ray  # Scorer works without it.

    # One CPU is left for reading, which would otherwise wait for the workers for ever.
    cpus = arguments.workers * arguments.threads + 1
    ray.init(arguments.address, num_cpus=cpus if is_local else None, include_dashboard=False)
    files = ray.data.read_binary_files(
        arguments.folder, include_paths=True, file_extensions=EXTENSIONS
    )
    # Ray pickles the model, so the workers need no copy of its files.
    rows = files.map_batches(
        Scorer,
        fn_constructor_args=(model, arguments.mean, arguments.std),
        compute=ray.data.ActorPoolStrategy(size=arguments.workers),
        num_cpus=arguments.threads,
        batch_size=32,
    )
    with arguments.output.open("w", newline="", encoding="utf-8") as output:
        writer = csv.DictWriter(output, COLUMNS)
        writer.writeheader()
        writer.writerows(rows.iter_rows())


if __name__ == "__main__":
    main()
