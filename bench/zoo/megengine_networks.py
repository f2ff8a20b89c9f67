"""ResNet-18 and MobileNetV2 in the modules that MegEngine can quantize, with random weights."""

from __future__ import annotations

from collections.abc import Sequence

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np
from megengine.quantization import enable_observer, min_max_fakequant_qconfig
from megengine.quantization.quantize import quantize, quantize_qat


def _layer(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> M.Module:
    return M.ConvBnRelu2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False)


def _linear_layer(inputs: int, outputs: int, size: int, stride: int = 1) -> M.Module:
    return M.ConvBn2d(inputs, outputs, size, stride, size // 2, bias=False)


class Residual(M.Module):  # type: ignore[misc]
    def __init__(self, branch: M.Module, shortcut: M.Module, mode: str) -> None:
        super().__init__()
        self.branch, self.shortcut, self.add = branch, shortcut, M.Elemwise(mode)

    def forward(self, x: mge.Tensor) -> mge.Tensor:
        return self.add(self.branch(x), self.shortcut(x))


class Classifier(M.Module):  # type: ignore[misc]
    def __init__(self, layers: Sequence[M.Module], channels: int, classes: int) -> None:
        super().__init__()
        self.encode, self.decode = M.QuantStub(), M.DequantStub()
        self.features = M.Sequential(*layers)
        self.head = M.Linear(channels, classes)
        for name, tensor in self.named_tensors():
            noise = np.random.standard_normal(tensor.shape).astype(np.float32)
            if name.endswith(("running_var", "bn.weight")):
                tensor[...] = 1 + 0.1 * noise
            elif name.endswith("weight"):
                tensor[...] = noise * np.float32(np.prod(tensor.shape[1:][-3:]) ** -0.5)
            else:
                tensor[...] = 0.05 * noise
        self.eval()

    def forward(self, x: mge.Tensor) -> mge.Tensor:
        pooled = F.adaptive_avg_pool2d(self.features(self.encode(x)), 1)
        return self.decode(self.head(F.flatten(pooled, 1)))


def resnet18(widths: Sequence[int] = (64, 128, 256, 512), classes: int = 1000) -> M.Module:
    layers = [_layer(3, widths[0], 7, 2), M.MaxPool2d(3, 2, 1)]
    channels = widths[0]
    for stage, width in enumerate(widths):
        for stride in (2 if stage else 1, 1):
            branch = M.Sequential(
                _layer(channels, width, 3, stride), _linear_layer(width, width, 3)
            )
            shortcut = M.Identity() if stride == 1 else _linear_layer(channels, width, 1, stride)
            layers.append(Residual(branch, shortcut, "FUSE_ADD_RELU"))
            channels = width
    return Classifier(layers, channels, classes)


def mobilenet_v2(
    widths: Sequence[int] = (32, 16, 24, 32, 64, 96, 160, 320, 1280),
    classes: int = 1000,
    expansion: int = 6,
) -> M.Module:
    """With ReLU, as MegEngine's quantized layers have no ReLU6."""
    channels, *stages, last = widths
    layers = [_layer(3, channels, 3, 2)]
    plan = ((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))
    for stage, (count, first_stride) in enumerate(plan):
        for stride in (first_stride, *[1] * (count - 1)):
            width, inner = stages[stage], channels * (expansion if stage else 1)
            block = M.Sequential(
                *([_layer(channels, inner, 1)] if stage else []),
                _layer(inner, inner, 3, stride, groups=inner),
                _linear_layer(inner, width, 1),
            )
            keeps_shape = stride == 1 and channels == width
            layers.append(Residual(block, M.Identity(), "ADD") if keeps_shape else block)
            channels = width
    return Classifier([*layers, _layer(channels, last, 1)], last, classes)


def to_int8(network: M.Module, samples: mge.Tensor) -> M.Module:
    observed = quantize_qat(network, inplace=False, qconfig=min_max_fakequant_qconfig)
    observed.eval()
    enable_observer(observed)
    observed(samples)
    quantized = quantize(observed)
    quantized.eval()
    return quantized
