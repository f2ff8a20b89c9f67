"""A generated model, with the CPU's results to compare the GPU's with."""

from __future__ import annotations

from typing import Any

import relite
import torch

from bench.zoo.weights import random_images
from gpu_check.generate import INPUT, OUTPUT, make_network, to_onnx


def run(model: relite.Model, images: Any, **options: Any) -> Any:
    return model.run({INPUT: images}, **options)[OUTPUT]


def require_pytorch_cuda() -> None:
    if not torch.cuda.is_available():
        raise SystemExit(f"PyTorch {torch.__version__} cannot use a GPU here")


class Subject:
    def __init__(self, name: str, image_size: int) -> None:
        self.image_size = image_size
        self.network = make_network(name, image_size)
        self.onnx = to_onnx(self.network, image_size)
        self._cpu = relite.Model(self.onnx)

    def sample(self, batch: int = 1) -> tuple[Any, Any]:
        """New images, and what Relite makes of them on the CPU."""
        images = random_images(batch, self.image_size).numpy()
        return images, run(self._cpu, images)

    def on_gpu(self, **options: Any) -> relite.Model:
        return relite.Model(self.onnx, device="cuda", **options)
