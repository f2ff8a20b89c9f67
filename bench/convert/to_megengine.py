"""Rebuilds a description from MegEngine's layers and dumps it. Runs in MegEngine's environment."""

from __future__ import annotations

import argparse
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np

from bench.convert.description import Description, Step
from bench.tensors import Tensors


def _swap_axes(x: mge.Tensor, first: int, second: int) -> mge.Tensor:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return F.transpose(x, order)


# Both tables are keyed by PyTorch's names, and take PyTorch's arguments.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "adaptive_avg_pool2d": F.adaptive_avg_pool2d,
    "add": operator.add,
    "cat": lambda tensors, dim: F.concat(tensors, axis=dim),
    "chunk": lambda x, chunks, dim: F.split(x, chunks, axis=dim),
    "contiguous": lambda x: x,
    "flatten": F.flatten,
    "floordiv": operator.floordiv,
    "getitem": operator.getitem,
    "mean": F.mean,
    "mul": operator.mul,
    "size": lambda x: x.shape,  # A traced value, so the dump accepts any batch size.
    "stochastic_depth": lambda x, *_training_settings: x,
    "sub": operator.sub,
    "transpose": _swap_axes,
    "truediv": operator.truediv,
    "view": lambda x, *shape: x.reshape(*shape),
}
_LAYERS: dict[str, Callable[..., Any]] = {
    "AdaptiveAvgPool2d": lambda output_size: M.AdaptiveAvgPool2d(output_size),
    "BatchNorm2d": M.BatchNorm2d,
    "Conv2d": M.Conv2d,
    "Dropout": M.Identity,
    "Flatten": lambda start_dim, end_dim: lambda x: F.flatten(x, start_dim, end_dim),
    "Identity": M.Identity,
    "Linear": M.Linear,
    "MaxPool2d": M.MaxPool2d,
    "ReLU": M.ReLU,
    "ReLU6": lambda: F.relu6,
    "SiLU": M.SiLU,
    "Sigmoid": M.Sigmoid,
    "Softmax": lambda dim: M.Softmax(axis=dim),
}


def _build_layer(step: Step, weights: Tensors) -> Callable[..., Any]:
    settings = {name: _decode(value, {}) for name, value in step.options.items()}
    if step.operator in ("Conv2d", "Linear"):
        settings["bias"] = f"{step.layer}.bias" in weights
    layer: Callable[..., Any] = _LAYERS[step.operator](**settings)
    if isinstance(layer, M.Module):
        # Same element order as PyTorch, but with a group axis on filters and 1xCx1x1 biases.
        layer.load_state_dict(
            {
                name: weights[f"{step.layer}.{name}"].reshape(initial.shape)
                for name, initial in layer.state_dict().items()
            }
        )
        layer.eval()
    return layer


def _decode(argument: Any, values: dict[str, Any]) -> Any:
    if isinstance(argument, dict):
        return values[argument["value"]]
    if isinstance(argument, list):
        return tuple(_decode(item, values) for item in argument)
    return argument


def build_network(description: Description) -> Callable[..., list[mge.Tensor]]:
    weights = description.weights
    layers = {step.layer: _build_layer(step, weights) for step in description.steps if step.layer}

    def forward(*inputs: mge.Tensor) -> list[mge.Tensor]:
        functions: dict[str, Callable[..., Any]] = {
            **_FUNCTIONS,
            "input": lambda name: inputs[list(description.input_shapes).index(name)],
            "constant": lambda name: mge.Tensor(weights[name]),
        }
        values: dict[str, Any] = {}
        for step in description.steps:
            arguments = _decode(step.arguments, values)
            if step.layer:
                values[step.name] = layers[step.layer](*arguments)
            elif step.operator in functions:
                options = {name: _decode(value, values) for name, value in step.options.items()}
                values[step.name] = functions[step.operator](*arguments, **options)
            else:
                raise ValueError(f"{step.name}: cannot convert a call of {step.operator}")
        return [values[name] for name in description.outputs.values()]

    return forward


def dump(description: Description, file: Path, **options: bool) -> None:
    traced = mge.jit.trace(build_network(description), symbolic=True, capture_as_const=True)
    traced(*(mge.Tensor(np.zeros(s, np.float32)) for s in description.input_shapes.values()))
    traced.dump(
        str(file),
        arg_names=list(description.input_shapes),
        output_names=list(description.outputs),
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path)
    parser.add_argument("output", type=Path, help="the dump with default options")
    parser.add_argument("--fused", type=Path, help="also the dump that MegEngine Lite runs fastest")
    arguments = parser.parse_args()

    description = Description.load(arguments.description)
    dump(description, arguments.output)
    if arguments.fused:
        dump(description, arguments.fused, enable_fuse_conv_bias_nonlinearity=True)


if __name__ == "__main__":
    main()
