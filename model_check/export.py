"""Exports one model from PyTorch as FOLDER/model.onnx, with its cases as FOLDER/*.npz."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
import torch
import transformers

OPSET = 17
PROMPTS = ("When", "The history of computing", "The central bank said on Tuesday that")
NEW_TOKENS = 32
SAMPLE_RATE = 16_000


class _Flat(torch.nn.Module):  # type: ignore[misc]  # torch is in another environment.
    """A function of a network that takes and returns only tensors, as the exporter needs."""

    def __init__(self, network: Any, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def _write(
    folder: Path,
    module: _Flat,
    example: Mapping[str, Any],
    outputs: list[str],
    free_axes: Mapping[str, Mapping[int, str]],
) -> None:
    # The tracing exporter is deprecated, but most ONNX files in use came from it.
    torch.onnx.export(
        module.eval(),
        tuple(example.values()),
        folder / "model.onnx",
        input_names=list(example),
        output_names=outputs,
        dynamic_axes=free_axes,
        opset_version=OPSET,
        dynamo=False,
    )


def _save_case(folder: Path, name: str, tensors: Mapping[str, Any]) -> None:
    np.savez(folder / f"{name}.npz", **{key: value.numpy() for key, value in tensors.items()})


def distilgpt2(folder: Path) -> None:
    """Each case holds a prompt, and the tokens that PyTorch's greedy decoding adds to it."""
    name = "distilbert/distilgpt2"
    network = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    for index, text in enumerate(PROMPTS):
        prompt = tokenizer(text, return_tensors="pt")
        tokens = network.generate(**prompt, max_new_tokens=NEW_TOKENS, do_sample=False)
        added = tokens[0, prompt.input_ids.shape[1] :]
        _save_case(folder, f"prompt{index}", {"prompt": prompt.input_ids, "continuation": added})

    def step(input_ids: Any, attention_mask: Any, position_ids: Any, *past: Any) -> Any:
        cache = transformers.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2])):
            cache.update(keys, values, layer)
        logits = network(
            input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
            use_cache=True,
        ).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    config = network.config
    parts = [f"{layer}.{kind}" for layer in range(config.n_layer) for kind in ("key", "value")]
    past_shape = (2, config.n_head, 3, config.n_embd // config.n_head)
    example = {
        "input_ids": torch.ones(2, 4, dtype=torch.int64),
        # Some padding, or the trace could leave the mask out.
        "attention_mask": torch.tensor([[1] * 7, [0] + [1] * 6]),
        "position_ids": torch.arange(3, 7).repeat(2, 1),
        **{f"past.{part}": torch.zeros(past_shape) for part in parts},
    }
    free_axes = {
        **{port: {0: "batch", 1: "new"} for port in ("input_ids", "position_ids", "logits")},
        "attention_mask": {0: "batch", 1: "total"},
        **{f"past.{part}": {0: "batch", 2: "past"} for part in parts},
        **{f"present.{part}": {0: "batch", 2: "total"} for part in parts},
    }
    outputs = ["logits", *(f"present.{part}" for part in parts)]
    _write(folder, _Flat(network, step), example, outputs, free_axes)


def vit(folder: Path) -> None:
    name = "google/vit-base-patch16-224"
    network = transformers.AutoModelForImageClassification.from_pretrained(name)
    prepare = transformers.AutoImageProcessor.from_pretrained(name)
    one = prepare(skimage.data.chelsea(), return_tensors="pt")
    two = prepare([skimage.data.coffee(), skimage.data.rocket()], return_tensors="pt")
    _save_case(folder, "cat", one)
    _save_case(folder, "coffee_and_rocket", two)
    module = _Flat(network, lambda pixels: network(pixels).logits)
    _write(folder, module, two, ["logits"], {port: {0: "batch"} for port in [*two, "logits"]})


def detr(folder: Path) -> None:
    name = "facebook/detr-resnet-50"
    network = transformers.AutoModelForObjectDetection.from_pretrained(name)
    prepare = transformers.AutoImageProcessor.from_pretrained(name)
    _save_case(folder, "coffee", prepare(skimage.data.coffee(), return_tensors="pt"))
    # Pictures of two shapes are padded to a common one, which puts the mask to work.
    padded = prepare(
        [skimage.data.chelsea(), skimage.data.astronaut()],
        size={"shortest_edge": 320, "longest_edge": 512},
        return_tensors="pt",
    )
    _save_case(folder, "cat_and_astronaut", padded)

    def detect(pixel_values: Any, pixel_mask: Any) -> Any:
        found = network(pixel_values, pixel_mask)
        return found.logits, found.pred_boxes

    example = {port: padded[port] for port in ("pixel_values", "pixel_mask")}
    free_axes = {
        "pixel_values": {0: "batch", 2: "height", 3: "width"},
        "pixel_mask": {0: "batch", 1: "height", 2: "width"},
        "logits": {0: "batch"},
        "boxes": {0: "batch"},
    }
    _write(folder, _Flat(network, detect), example, ["logits", "boxes"], free_axes)


def _syllables(seconds: int) -> Any:
    """A synthetic voice: four syllables a second, with a gliding pitch and formant, over noise."""
    time = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE
    pitch = 140 + 30 * np.sin(2 * np.pi * 0.7 * time)
    formant = 1100 + 700 * np.sin(2 * np.pi * 1.3 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE
    voice = sum(np.sin(k * phase) / (1 + ((k * pitch - formant) / 200) ** 2) for k in range(1, 30))
    noise = np.random.default_rng(0).standard_normal(time.size)
    return 0.1 * voice * np.sin(4 * np.pi * time) ** 2 + 0.003 * noise


def whisper(folder: Path) -> None:
    name = "openai/whisper-tiny"
    encoder = transformers.WhisperModel.from_pretrained(name).encoder
    prepare = transformers.AutoFeatureExtractor.from_pretrained(name)
    for seconds in (4, 30):
        features = prepare(_syllables(seconds), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        example = {"input_features": features.input_features}
        _save_case(folder, f"{seconds}_seconds", example)
    module = _Flat(encoder, lambda features: encoder(features).last_hidden_state)
    free_axes = {port: {0: "batch"} for port in [*example, "last_hidden_state"]}
    _write(folder, module, example, ["last_hidden_state"], free_axes)


def main() -> None:
    exporters = {export.__name__: export for export in (distilgpt2, vit, detr, whisper)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=exporters)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    with torch.no_grad():
        exporters[arguments.name](arguments.folder)


if __name__ == "__main__":
    main()
