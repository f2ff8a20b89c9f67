"""MiniLM as published, in float32 and with dynamic quantization."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np
import onnx
import relite
from numpy.typing import NDArray
from tokenizers import Tokenizer

from bench.tensors import Tensors, relative_error
from model_check.compare import Finding, OnnxRuntime, compare, within_tolerance
from model_check.files import minilm_file

FLOAT_MODEL, QUANTIZED_MODEL = "onnx/model.onnx", "onnx/model_quantized.onnx"
MAX_LENGTH = 256
_OUTPUT = "last_hidden_state"
# Each short length, and both sides of the usual tile and vector widths.
_SPREAD = (*range(1, 10), 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 100, 127, 128, 129, 191, 255, 256)

_TEXT = """The ferry left at 6:40, twenty minutes late, because a lorry full of oranges had stalled
on the ramp. Nobody complained. Most of the passengers were asleep by the time we passed the
lighthouse, and the rest stood in line for coffee. My neighbour, a retired veterinarian from Porto,
explained how to tell a horse's age from its teeth, and why the method fails after about fifteen
years. Then she asked what I did for a living. I said that I wrote software which multiplies large
matrices quickly; she wanted to know whether the matrices minded. Around noon the wind turned to the
north-west and the sea became rough. Plates slid off the tables, a child laughed, and the captain
announced in three languages that there was no reason to worry. Interest rates, said the newspaper
on the floor, would stay at 3.5% until the spring. A football club had dismissed its manager.
Astronomers had found water vapour on a planet 120 light years away. We reached the island shortly
before dark. The hotel was closed for repairs, so I walked uphill to a farm where the owner rented
rooms, sold cheese and mended bicycles. Dinner was lentil soup with bread. Afterwards I tried to
read, but the generator stopped at ten, and I lay listening to the goats until I fell asleep."""


@functools.cache
def _tokens() -> list[int]:
    tokenizer = Tokenizer.from_file(str(minilm_file("tokenizer.json")))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return list(tokenizer.encode(_TEXT).ids)


def sentences(*lengths: int) -> Tensors:
    """A padded batch of passages from the text, each between [CLS] and [SEP] if both fit."""
    first, *words, last = _tokens()
    ids = np.zeros((len(lengths), max(lengths)), np.int64)
    for row, length in enumerate(lengths):
        passage = np.resize(np.roll(words, -7 * (length + row)), max(length - 2, 0))
        ids[row, :length] = [first, *passage, last][:length]
    mask = (ids != 0).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def _cases(lengths: range | tuple[int, ...]) -> dict[str, Tensors]:
    cases = {f"length {length}": sentences(length) for length in lengths}
    return {**cases, "padded batch": sentences(40, 3, 17)}


def check_float(threads: int) -> Iterator[Finding]:
    errors = compare(minilm_file(FLOAT_MODEL), _cases(range(1, MAX_LENGTH + 1)), threads)
    yield within_tolerance(f"every length to {MAX_LENGTH}, and a padded batch", errors)


def check_quantized(threads: int) -> Iterator[Finding]:
    cases = _cases(_SPREAD)
    yield _check_between_quantizers(cases, threads)
    yield from _check_end_to_end(cases, threads)


def _check_between_quantizers(cases: dict[str, Tensors], threads: int) -> Finding:
    """Feeds every quantizer of both runtimes the same floats, so that no code can flip."""
    model = onnx.load(minilm_file(QUANTIZED_MODEL))
    graph = model.graph
    quantizers = [node for node in graph.node if node.op_type == "DynamicQuantizeLinear"]
    given = {node.input[0]: f"{node.input[0]}/given" for node in quantizers}
    graph.output.extend(map(_float_port, given))
    recorder = OnnxRuntime(model.SerializeToString(), threads)

    graph.input.extend(map(_float_port, given.values()))
    for node in quantizers:
        node.input[0] = given[node.input[0]]
    cut = model.SerializeToString()
    ours, theirs = relite.Model(cut, threads=threads), OnnxRuntime(cut, threads)
    errors = {}
    for name, case in cases.items():
        recorded = recorder.run(case)
        inputs = {**case, **{port: recorded[value] for value, port in given.items()}}
        errors[name] = relative_error(ours.run(inputs), theirs.run(inputs))
    return within_tolerance(f"cut at its {len(quantizers)} quantizers, {len(cases)} cases", errors)


def _float_port(name: str) -> onnx.ValueInfoProto:
    """Batch, position and feature, all free."""
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * 3)


def _distance(actual: Tensors, expected: Tensors) -> float:
    """The root mean square of the difference, over that of the expected output."""
    if math.isinf(relative_error(actual, expected)):
        return math.inf
    difference = actual[_OUTPUT] - expected[_OUTPUT]
    return float(np.linalg.norm(difference) / np.linalg.norm(expected[_OUTPUT]))


def _check_end_to_end(cases: dict[str, Tensors], threads: int) -> Iterator[Finding]:
    """One flipped code makes later roundings independent, so the limit is the rounding noise.

    Two outputs with independent noise of size e differ by sqrt(2) e. The quantized model's distance
    from the float one bounds e, as it also holds the error of the weights, which both share.
    """
    path = minilm_file(QUANTIZED_MODEL)
    runtimes = (
        relite.Model(path, threads=threads),
        OnnxRuntime(path, threads),
        OnnxRuntime(path, threads, optimize=False),
        OnnxRuntime(minilm_file(FLOAT_MODEL), threads),
    )
    rows = []
    for case in cases.values():
        ours, theirs, unoptimized, exact = (runtime.run(case) for runtime in runtimes)
        pairs = (ours, theirs), (unoptimized, theirs), (theirs, exact), (ours, exact)
        rows.append([_distance(*pair) for pair in pairs])
    between, own, noise, our_noise = np.array(rows).T

    def spread(distances: NDArray[np.float64]) -> str:
        return f"median {np.median(distances):.1e}, largest {distances.max():.1e}"

    share = (between / noise).max()
    yield Finding(
        bool(share <= math.sqrt(2)),
        f"whole, RMS from ONNX Runtime: {spread(between)}; "
        f"at most {share:.2f} of the quantization noise, limit 1.41",
    )
    yield Finding(None, f"ONNX Runtime from itself, unoptimized: {spread(own)}")
    yield Finding(None, f"quantization noise (RMS from float32), ONNX Runtime: {spread(noise)}")
    yield Finding(None, f"quantization noise, Relite: {spread(our_noise)}")
