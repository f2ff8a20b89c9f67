"""A BERT encoder with seeded random weights, as a PyTorch module and as ONNX."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import nn

from gpu_check.generate import INPUT, OUTPUT
from gpu_check.onnx_writer import GraphWriter

PADDING = 0  # The token that attention ignores.
_EPSILON = 1e-12
_MASKED = -1e4  # Fits float16.


class Size(NamedTuple):
    vocabulary: int
    tokens: int
    width: int
    heads: int
    layers: int


# The tiny one suits the emulator.
SIZES = {"bert_base": Size(30522, 128, 768, 12, 12), "bert_tiny": Size(50, 9, 24, 3, 2)}


def _norm(width: int) -> nn.Module:
    """Leaves no weight at 0 or 1, where a runtime could drop it unnoticed."""
    norm = nn.LayerNorm(width, _EPSILON)
    nn.init.uniform_(norm.weight, 0.5, 1.5)
    nn.init.normal_(norm.bias, std=0.1)
    return norm


def _write_linear(graph: GraphWriter, layer: nn.Module, x: str) -> str:
    return graph.add("Add", layer.bias.numpy(), graph.add("MatMul", x, layer.weight.numpy().T))


def _write_norm(graph: GraphWriter, layer: nn.Module, x: str) -> str:
    """Spelled out, as in exports below opset 17."""
    difference = graph.add("Sub", x, graph.add("ReduceMean", x, axes=[-1]))
    variance = graph.add("ReduceMean", graph.add("Pow", difference, 2.0), axes=[-1])
    spread = graph.add("Sqrt", graph.add("Add", variance, _EPSILON))
    scaled = graph.add("Mul", graph.add("Div", difference, spread), layer.weight.numpy())
    return graph.add("Add", scaled, layer.bias.numpy())


def _write_gelu(graph: GraphWriter, x: str) -> str:
    gate = graph.add("Add", graph.add("Erf", graph.add("Div", x, math.sqrt(2))), 1.0)
    return graph.add("Mul", graph.add("Mul", x, gate), 0.5)


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.first_norm, self.second_norm = _norm(width), _norm(width)

    def forward(self, x: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        heads = [
            layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        ]
        mixed = nn.functional.scaled_dot_product_attention(*heads, mask)
        x = self.first_norm(self.merge(mixed.transpose(1, 2).flatten(2)) + x)
        return self.second_norm(self.down(nn.functional.gelu(self.up(x))) + x)

    def write(self, graph: GraphWriter, x: str, mask: str) -> str:
        def heads(layer: nn.Module, *order: int) -> str:
            split = graph.add("Reshape", _write_linear(graph, layer, x), [0, 0, self.heads, -1])
            return graph.add("Transpose", split, perm=order)

        scores = graph.add("MatMul", heads(self.query, 0, 2, 1, 3), heads(self.key, 0, 2, 3, 1))
        scores = graph.add("Add", graph.add("Div", scores, math.sqrt(self.head_width)), mask)
        mixed = graph.add("MatMul", graph.add("Softmax", scores), heads(self.value, 0, 2, 1, 3))
        joined = graph.add("Reshape", graph.add("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])
        merged = _write_linear(graph, self.merge, joined)
        y = _write_norm(graph, self.first_norm, graph.add("Add", merged, x))
        hidden = _write_gelu(graph, _write_linear(graph, self.up, y))
        narrowed = _write_linear(graph, self.down, hidden)
        return _write_norm(graph, self.second_norm, graph.add("Add", narrowed, y))


class Bert(nn.Module):  # type: ignore[misc]
    """From token numbers to the last hidden state."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.size = size
        self.words = nn.Embedding(size.vocabulary, size.width)
        self.positions = nn.Parameter(torch.randn(size.tokens, size.width))
        self.norm = _norm(size.width)
        self.layers = nn.ModuleList(Layer(size.width, size.heads) for _ in range(size.layers))
        self.requires_grad_(False)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.words(tokens) + self.positions)
        mask = (tokens == PADDING)[:, None, None].to(x.dtype) * _MASKED
        for layer in self.layers:
            x = layer(x, mask)
        return x

    def random_tokens(self, batch: int) -> torch.Tensor:
        """Sentences of different lengths, padded."""
        length = self.size.tokens
        tokens = torch.randint(PADDING + 1, self.size.vocabulary, (batch, length))
        lengths = torch.randint(length // 2, length, (batch, 1))
        return tokens.masked_fill(torch.arange(length) >= lengths, PADDING)

    def to_onnx(self, float_type: str) -> bytes:
        graph = GraphWriter(float_type)
        words = graph.add("Gather", self.words.weight.numpy(), INPUT)
        x = _write_norm(graph, self.norm, graph.add("Add", words, self.positions.numpy()))
        padded = graph.add("Unsqueeze", graph.add("Equal", INPUT, PADDING), [1, 2])
        mask = graph.add("Where", padded, _MASKED, 0.0)
        for layer in self.layers:
            x = layer.write(graph, x, mask)
        graph.add("Identity", x, output=OUTPUT)
        shape = (1, self.size.tokens)
        return graph.model((INPUT, shape), (OUTPUT, (*shape, self.size.width)), "int64")
