"""Makes one seeded random network and its inputs. Runs in the peers' environment."""

from __future__ import annotations

import sys

import timm
import torch
import torchvision
from torch import nn

from bench.convert.from_torch import describe, export_onnx
from bench.tensors import save_tensors
from bench.zoo.catalog import BATCH_SIZES, Format, model_from_command_line
from bench.zoo.weights import CALIBRATION_IMAGES, IMAGE_SIZE, calibrate, random_images, randomize

INPUT_NAME = "data"
OUTPUT_NAME = "logits"


def create(architecture: str) -> tuple[nn.Module, int]:
    """An untrained classifier, and the size of its images."""
    if architecture in torchvision.models.list_models(torchvision.models):
        return torchvision.models.get_model(architecture), IMAGE_SIZE
    if not timm.is_model(architecture):
        sys.exit(f"neither torchvision nor timm has a classifier named {architecture}")
    network = timm.create_model(architecture)
    return network, network.pretrained_cfg["input_size"][-1]


def randomize_constants(network: nn.Module) -> None:
    """Layer norms and layer scales start at one value, which hides errors or whole branches."""
    for name, parameter in network.named_parameters():
        if parameter.min() == parameter.max():
            nn.init.normal_(parameter, mean=0.0 if name.endswith("bias") else 0.7, std=0.1)


def main() -> None:
    model = model_from_command_line().draft
    torch.manual_seed(0)
    network, size = create(model.recipe.source)
    randomize(network)
    randomize_constants(network)
    calibrate(network, random_images(CALIBRATION_IMAGES, size))

    inputs = {INPUT_NAME: [1, 3, size, size]}
    export_onnx(network, inputs, OUTPUT_NAME, model.file(Format.ONNX))
    if Format.MGE in model.recipe.formats:
        describe(network, inputs, OUTPUT_NAME).save(model.description)
    for batch in BATCH_SIZES:
        save_tensors(model.inputs(batch), {INPUT_NAME: random_images(batch, size).numpy()})


if __name__ == "__main__":
    main()
