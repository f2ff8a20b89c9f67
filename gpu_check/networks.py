"""The zoo's architectures in plain PyTorch, since the machine may have no torchvision."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import fx, nn

CLASSES = 1000
# Expansion, window, stride, output channels and repeats of each stage.
_MOBILENET_V2 = (
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 3, 2, 32, 3),
    (6, 3, 2, 64, 4),
    (6, 3, 1, 96, 3),
    (6, 3, 2, 160, 3),
    (6, 3, 1, 320, 1),
)
_EFFICIENTNET_B0 = (
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
)


def channels(x: torch.Tensor, start: int, end: int) -> torch.Tensor:
    return x[:, start:end]


def shuffle(x: torch.Tensor) -> torch.Tensor:
    """Interleaves the two halves of the channels."""
    return x.unflatten(1, (2, -1)).transpose(1, 2).flatten(1, 2)


# Each is one node of a traced graph.
fx.wrap("channels")
fx.wrap("shuffle")


class Join(nn.Module):  # type: ignore[misc]
    """Combines two branches that read the same input."""

    def __init__(self, combine: Callable[..., torch.Tensor], a: nn.Module, b: nn.Module) -> None:
        super().__init__()
        self.combine, self.a, self.b = combine, a, b

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.combine(self.a(x), self.b(x))


class ShuffleUnit(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.width = width = outputs // 2
        self.splits = inputs == outputs
        self.left = nn.Sequential()
        if not self.splits:
            self.left.extend(
                [_conv(inputs, inputs, 3, 2, groups=inputs), _relu_conv(inputs, width)]
            )
        self.right = nn.Sequential(
            _relu_conv(width if self.splits else inputs, width),
            _conv(width, width, 3, 1 if self.splits else 2, groups=width),
            _relu_conv(width, width),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        left = right = x
        if self.splits:
            left, right = channels(x, 0, self.width), channels(x, self.width, 2 * self.width)
        return shuffle(torch.cat((self.left(left), self.right(right)), 1))


def _conv(
    inputs: int,
    outputs: int,
    window: int = 1,
    stride: int = 1,
    groups: int = 1,
    activation: Callable[..., nn.Module] | None = None,
) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, window, stride, window // 2, groups=groups, bias=False)
    last = [activation(inplace=True)] if activation else []
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), *last)


def _relu_conv(inputs: int, outputs: int, window: int = 1, stride: int = 1) -> nn.Module:
    return _conv(inputs, outputs, window, stride, activation=nn.ReLU)


def _classifier(layers: list[nn.Module], width: int) -> nn.Module:
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, CLASSES))


def _resnet(depths: tuple[int, ...], bottleneck: bool) -> nn.Module:
    layers, inputs = [_relu_conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate(depths):
        width = 64 << stage
        outputs = 4 * width if bottleneck else width
        for stride in [2 if stage else 1] + [1] * (depth - 1):
            if bottleneck:
                middle = _relu_conv(width, width, 3, stride)
                body = nn.Sequential(_relu_conv(inputs, width), middle, _conv(width, outputs))
            else:
                body = nn.Sequential(_relu_conv(inputs, width, 3, stride), _conv(width, width, 3))
            shortcut = nn.Sequential() if inputs == outputs else _conv(inputs, outputs, 1, stride)
            layers += [Join(torch.add, body, shortcut), nn.ReLU(inplace=True)]
            inputs = outputs
    return _classifier(layers, inputs)


def _squeeze_excite(width: int, squeezed: int) -> nn.Module:
    down, up = nn.Conv2d(width, squeezed, 1), nn.Conv2d(squeezed, width, 1)
    gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), down, nn.SiLU(inplace=True), up, nn.Sigmoid())
    return Join(torch.mul, gate, nn.Sequential())


def _inverted_residuals(
    stages: tuple[tuple[int, ...], ...], activation: Callable[..., nn.Module], gated: bool
) -> nn.Module:
    layers, inputs = [_conv(3, 32, 3, 2, activation=activation)], 32
    for expansion, window, first_stride, outputs, repeats in stages:
        for stride in [first_stride] + [1] * (repeats - 1):
            width, body = inputs * expansion, nn.Sequential()
            if expansion > 1:
                body.append(_conv(inputs, width, activation=activation))
            body.append(_conv(width, width, window, stride, width, activation))
            if gated:
                body.append(_squeeze_excite(width, inputs // 4))
            body.append(_conv(width, outputs))
            layers.append(Join(torch.add, body, nn.Sequential()) if inputs == outputs else body)
            inputs = outputs
    return _classifier([*layers, _conv(inputs, 1280, activation=activation)], 1280)


def _shufflenet_v2() -> nn.Module:
    layers, inputs = [_relu_conv(3, 24, 3, 2), nn.MaxPool2d(3, 2, 1)], 24
    for outputs in [116] * 4 + [232] * 8 + [464] * 4:
        layers.append(ShuffleUnit(inputs, outputs))
        inputs = outputs
    return _classifier([*layers, _relu_conv(inputs, 1024)], 1024)


NETWORKS: dict[str, Callable[[], nn.Module]] = {
    "resnet18": lambda: _resnet((2, 2, 2, 2), bottleneck=False),
    "resnet50": lambda: _resnet((3, 4, 6, 3), bottleneck=True),
    "mobilenet_v2": lambda: _inverted_residuals(_MOBILENET_V2, nn.ReLU6, gated=False),
    "shufflenet_v2": _shufflenet_v2,
    "efficientnet_b0": lambda: _inverted_residuals(_EFFICIENTNET_B0, nn.SiLU, gated=True),
}
