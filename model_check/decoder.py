"""Greedy decoding of distilgpt2, step by step against ONNX Runtime and PyTorch."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import relite

from bench.decoding import decode, empty_cache
from bench.tensors import relative_error
from model_check.compare import Finding, OnnxRuntime, within_tolerance
from model_check.files import exported


def check_decoder(threads: int) -> Iterator[Finding]:
    path, cases = exported("distilgpt2")
    ours, theirs = relite.Model(path, threads=threads), OnnxRuntime(path, threads)
    cache = empty_cache({port.name: port.shape for port in ours.inputs})
    errors, agreeing = {}, 0
    for name, case in cases.items():
        steps = zip(
            itertools.count(),
            case["continuation"],
            decode(ours.run, case["prompt"], cache),
            decode(theirs.run, case["prompt"], cache),
        )
        for step, from_pytorch, (token, outputs), (expected_token, expected) in steps:
            agreeing += token == expected_token == from_pytorch
            errors[f"{name}, step {step}"] = relative_error(outputs, expected)
    yield Finding(
        agreeing == len(errors),
        f"{agreeing} of {len(errors)} tokens are those of ONNX Runtime and of PyTorch",
    )
    yield within_tolerance("logits and cache", errors)
