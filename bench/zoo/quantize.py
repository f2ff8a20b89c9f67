"""Quantizes a classifier of the zoo with ONNX Runtime. Runs in the peers' environment."""

from __future__ import annotations

import shutil

import torch
from onnxruntime import quantization

from bench.tensors import Tensors, load_tensors
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel, model_from_command_line
from bench.zoo.weights import CALIBRATION_IMAGES, random_images


class _Images:
    """What the quantizer takes as a CalibrationDataReader."""

    def __init__(self, input_name: str) -> None:
        images = random_images(CALIBRATION_IMAGES).split(1)
        self._remaining = ({input_name: image.numpy()} for image in images)

    def get_next(self) -> Tensors | None:
        return next(self._remaining, None)


def main() -> None:
    model = model_from_command_line()
    original, draft = ZooModel(model.folder, model.recipe.source), model.draft
    (input_name,) = load_tensors(original.inputs(1))
    torch.manual_seed(1)
    prepared = draft.folder / "prepared.onnx"
    quantization.quant_pre_process(original.file(Format.ONNX), prepared, skip_symbolic_shape=True)
    quantization.quantize_static(
        prepared,
        draft.file(Format.ONNX),
        _Images(input_name),
        quant_format=quantization.QuantFormat.QDQ,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        per_channel=True,
    )
    for batch in BATCH_SIZES:
        shutil.copytree(original.inputs(batch), draft.inputs(batch))


if __name__ == "__main__":
    main()
