"""Downloads ResNet-18, and writes it as ONNX and as a description for MegEngine, with labels."""

from __future__ import annotations

import argparse
from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo

from bench.convert.from_torch import describe, export_onnx

MODEL = "hf-hub:timm/resnet18.a1_in1k"
OUTPUT_NAME = "probabilities"


class PhotoClassifier(torch.nn.Module):  # type: ignore[misc]  # torch is in another environment.
    """RGB in 0..1 to probabilities, so that callers need not know the network's normalization."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        for name in ("mean", "std"):
            self.register_buffer(name, torch.tensor(network.pretrained_cfg[name]).view(1, 3, 1, 1))
        self.network = network
        self.softmax = torch.nn.Softmax(dim=1)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.softmax(self.network((image - self.mean) / self.std))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("description", type=Path)
    arguments = parser.parse_args()

    network = timm.create_model(MODEL, pretrained=True)
    classifier = PhotoClassifier(network)
    inputs = {"image": [1, *network.pretrained_cfg["input_size"]]}
    export_onnx(classifier, inputs, OUTPUT_NAME, arguments.folder / "resnet18.onnx")
    describe(classifier, inputs, OUTPUT_NAME).save(arguments.description)

    classes = ImageNetInfo()
    labels = map(classes.index_to_description, range(classes.num_classes()))
    (arguments.folder / "labels.txt").write_text("\n".join(labels) + "\n")


if __name__ == "__main__":
    main()
