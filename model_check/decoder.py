"""Greedy decoding with a key-value cache that the caller carries from step to step."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import relite

from bench.tensors import Tensors, relative_error
from model_check.compare import Finding, OnnxRuntime, within_tolerance
from model_check.files import exported


def _empty_cache(model: relite.Model) -> Tensors:
    cache = {}
    for port in model.inputs:
        if port.name.startswith("past.") and port.shape:
            _, heads, _, width = (extent or 0 for extent in port.shape)
            cache[port.name] = np.empty((1, heads, 0, width), port.dtype)
    return cache


def _decode(
    model: relite.Model | OnnxRuntime, case: Tensors, cache: Tensors
) -> Iterator[tuple[int, Tensors]]:
    """Each step's token and outputs. The model reads its own tokens and its own cache."""
    new, seen = case["prompt"], 0
    while True:
        total = seen + new.shape[1]
        outputs = model.run(
            {
                "input_ids": new,
                "attention_mask": np.ones((1, total), np.int64),
                "position_ids": np.arange(seen, total)[None],
                **cache,
            }
        )
        token = int(outputs["logits"][0, -1].argmax())
        yield token, outputs
        cache = {name: outputs[name.replace("past", "present")] for name in cache}
        new, seen = np.array([[token]]), total


def check_decoder(threads: int) -> Iterator[Finding]:
    path, cases = exported("distilgpt2")
    ours, theirs = relite.Model(path, threads=threads), OnnxRuntime(path, threads)
    cache = _empty_cache(ours)
    errors, agreeing = {}, 0
    for name, case in cases.items():
        steps = zip(
            itertools.count(),
            case["continuation"],
            _decode(ours, case, cache),
            _decode(theirs, case, cache),
        )
        for step, from_pytorch, (token, outputs), (expected_token, expected) in steps:
            agreeing += token == expected_token == from_pytorch
            errors[f"{name}, step {step}"] = relative_error(outputs, expected)
    yield Finding(
        agreeing == len(errors),
        f"{agreeing} of {len(errors)} tokens are those of ONNX Runtime and of PyTorch",
    )
    yield within_tolerance("logits and cache", errors)
