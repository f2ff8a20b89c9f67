"""A generated model, with the CPU's results to compare the GPU's with."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import relite
import torch

from bench.zoo.weights import random_images
from gpu_check import bert
from gpu_check.generate import INPUT, OUTPUT, make_network, to_onnx


def run(model: relite.Model, data: Any, **options: Any) -> Any:
    return model.run({INPUT: data}, **options)[OUTPUT]


def require_pytorch_cuda() -> None:
    if not torch.cuda.is_available():
        raise SystemExit(f"PyTorch {torch.__version__} cannot use a GPU here")


class Subject:
    def __init__(self, name: str, image_size: int) -> None:
        """A text model has its own length, and ignores `image_size`."""
        self.to_onnx: Callable[[str], bytes]
        self._random_input: Callable[[int], torch.Tensor]
        if name in bert.SIZES:
            self.network = bert.Bert(bert.SIZES[name])
            self.to_onnx, self._random_input = self.network.to_onnx, self.network.random_tokens
        else:
            self.network = make_network(name, image_size)
            self.to_onnx = functools.partial(to_onnx, self.network, image_size)
            self._random_input = functools.partial(random_images, size=image_size)
        self.onnx = self.to_onnx("float32")
        self._cpu = relite.Model(self.onnx)

    def sample(self, batch: int = 1) -> tuple[Any, Any]:
        """New images or tokens, and what Relite makes of them on the CPU."""
        data = self._random_input(batch).numpy()
        return data, run(self._cpu, data)

    def on_gpu(self, **options: Any) -> relite.Model:
        return relite.Model(self.onnx, device="cuda", **options)
