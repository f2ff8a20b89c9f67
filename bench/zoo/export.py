"""Makes one seeded random network and its inputs. Runs in the peers' environment."""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
import torchvision

from bench.convert.from_torch import describe, export_onnx
from bench.tensors import save_tensors
from bench.zoo.catalog import ARCHITECTURES, BATCH_SIZES, Format, ZooModel
from bench.zoo.weights import CALIBRATION_IMAGES, IMAGE_SIZE, calibrate, random_images, randomize

INPUT_NAME = "data"
OUTPUT_NAME = "logits"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name", choices=ARCHITECTURES)
    arguments = parser.parse_args()
    model = ZooModel(arguments.folder, arguments.name)

    torch.manual_seed(0)
    network = torchvision.models.get_model(ARCHITECTURES[model.name])
    randomize(network)
    calibrate(network, random_images(CALIBRATION_IMAGES))

    inputs = {INPUT_NAME: [1, 3, IMAGE_SIZE, IMAGE_SIZE]}
    export_onnx(network, inputs, OUTPUT_NAME, model.file(Format.ONNX))
    describe(network, inputs, OUTPUT_NAME).save(model.description)
    for batch in BATCH_SIZES:
        save_tensors(model.inputs(batch), {INPUT_NAME: random_images(batch).numpy()})


if __name__ == "__main__":
    main()
