"""Makes one seeded random network and its inputs. Runs in the peers' environment."""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
import torchvision
from torch import nn

from bench.convert.from_torch import describe, export_onnx
from bench.tensors import save_tensors
from bench.zoo.catalog import ARCHITECTURES, BATCH_SIZES, Format, ZooModel

INPUT_NAME = "data"
OUTPUT_NAME = "logits"
IMAGE_SIZE = 224
CALIBRATION_IMAGES = 32


def random_images(count: int) -> torch.Tensor:
    """Noise at several scales. White noise alone would make all images alike after pooling."""
    images = torch.zeros(count, 3, IMAGE_SIZE, IMAGE_SIZE)
    for cells in (1, 4, 14, 56, IMAGE_SIZE):
        noise = torch.randn(count, 3, cells, cells) * torch.empty(count, 1, 1, 1).uniform_(0.2, 0.8)
        images += nn.functional.interpolate(noise, size=IMAGE_SIZE, mode="bilinear")
    return images


def randomize(network: nn.Module) -> None:
    """Leaves no weight at 0 or 1, where a runtime could drop it unnoticed."""
    for layer in network.modules():
        if isinstance(layer, (nn.Conv2d, nn.Linear)):
            nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.normal_(layer.bias, std=0.1)
        elif isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.5, 1.5)
            # With half of all units cut off, a deep random network is chaotic: it amplifies
            # rounding until two correct runtimes disagree. A positive shift tames it.
            nn.init.normal_(layer.bias, mean=0.5, std=0.3)


def calibrate(network: nn.Module, images: torch.Tensor) -> None:
    """Gives each batch norm the statistics of its real input, so no signal fades or explodes."""
    network.eval()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.train()
    with torch.no_grad():
        network(images)
    network.eval()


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
