"""Random weights and images that keep a deep network's output sensitive to its input."""

from __future__ import annotations

import torch
from torch import nn

IMAGE_SIZE = 224
CALIBRATION_IMAGES = 32


def random_images(count: int, size: int = IMAGE_SIZE) -> torch.Tensor:
    """Noise at several scales. White noise alone would make all images alike after pooling."""
    images = torch.zeros(count, 3, size, size)
    for cells in (1, 4, 14, 56, size):
        noise = torch.randn(count, 3, cells, cells) * torch.empty(count, 1, 1, 1).uniform_(0.2, 0.8)
        images += nn.functional.interpolate(noise, size=size, mode="bilinear")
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
