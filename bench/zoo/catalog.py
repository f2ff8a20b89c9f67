"""Which models the zoo holds, and where each one's files lie."""

from __future__ import annotations

import dataclasses
import enum
import sys
from pathlib import Path

from bench.environments import REPOSITORY, Environment

# Of the stored inputs.
BATCH_SIZES = (1, 3)


class Format(enum.Enum):
    """A file of a model, by its suffix."""

    ONNX = "onnx"
    MGE = "mge"
    FUSED_MGE = "fused.mge"


@dataclasses.dataclass(frozen=True)
class Builder:
    """A module of bench.zoo that writes a model's ONNX file and inputs."""

    module: str
    environment: Environment
    uses: tuple[str, ...] = ()  # The other files that decide what it writes.


NETWORK = Builder("export", Environment.PEERS, ("bench/zoo/weights.py", "bench/convert/*.py"))
DETECTOR = Builder("detector", Environment.PEERS, ("bench/zoo/weights.py",))
QUANTIZER = Builder("quantize", Environment.PEERS, ("bench/zoo/weights.py",))
ENCODER = Builder("encoder", Environment.MODELS)
DECODER = Builder("decoder", Environment.MODELS, ("model_check/export.py",))


@dataclasses.dataclass(frozen=True)
class Recipe:
    builder: Builder
    source: str  # What the builder starts from: an architecture, a file or another model.
    formats: tuple[Format, ...] = (Format.ONNX,)
    float_model: str | None = None  # Of a quantized model.
    batch_axis: str = "batch"  # Its name in the ONNX file.


YOLOX_FILE = REPOSITORY.parent / "shared/models/onnx/yolox_nano/model.onnx"

RECIPES = {
    "resnet18": Recipe(NETWORK, "resnet18", tuple(Format)),
    "resnet50": Recipe(NETWORK, "resnet50", tuple(Format)),
    "mobilenet_v2": Recipe(NETWORK, "mobilenet_v2", tuple(Format)),
    "shufflenet_v2": Recipe(NETWORK, "shufflenet_v2_x1_0", tuple(Format)),
    "efficientnet_b0": Recipe(NETWORK, "efficientnet_b0", tuple(Format)),
    "yolox_nano": Recipe(DETECTOR, "YOLOX-nano"),
    "vit_s16": Recipe(NETWORK, "vit_small_patch16_224"),
    "minilm_l6": Recipe(ENCODER, "onnx/model.onnx", batch_axis="batch_size"),
    "resnet50_int8": Recipe(QUANTIZER, "resnet50", float_model="resnet50"),
    "mobilenet_v2_int8": Recipe(QUANTIZER, "mobilenet_v2", float_model="mobilenet_v2"),
    "minilm_l6_int8": Recipe(
        ENCODER, "onnx/model_quantized.onnx", float_model="minilm_l6", batch_axis="batch_size"
    ),
    "distilgpt2": Recipe(DECODER, "distilgpt2"),
}


@dataclasses.dataclass(frozen=True)
class ZooModel:
    folder: Path
    name: str

    @property
    def recipe(self) -> Recipe:
        """Any other name is that of an architecture in torchvision or timm."""
        return RECIPES.get(self.name, Recipe(NETWORK, self.name))

    @property
    def float_model(self) -> ZooModel | None:
        name = self.recipe.float_model
        return None if name is None else ZooModel(self.folder, name)

    def file(self, file_format: Format) -> Path:
        return self.folder / f"{self.name}.{file_format.value}"

    @property
    def manifest(self) -> Path:
        """Written last, so it marks a complete model."""
        return self.folder / f"{self.name}.json"

    @property
    def description(self) -> Path:
        """Exists only during the build."""
        return self.folder / f"{self.name}.description.npz"

    @property
    def cases(self) -> Path:
        return self.folder / f"{self.name}.cases"

    def inputs(self, batch: int) -> Path:
        return self.cases / f"batch{batch}" / "inputs"

    def expected(self, batch: int, file_format: Format) -> Path:
        """What ONNX Runtime computes from the ONNX file, or MegEngine from a .mge file."""
        return self.cases / f"batch{batch}" / f"expected.{file_format.value}"

    def unquantized(self, batch: int) -> Path:
        """What the float model computes from a quantized model's inputs."""
        return self.cases / f"batch{batch}" / "unquantized"

    @property
    def draft(self) -> ZooModel:
        """Where the model is built, so that the zoo never holds half of one."""
        return ZooModel(self.folder / ".draft", self.name)


def model_from_command_line() -> ZooModel:
    """For the modules that build a model, which are started with its folder and its name."""
    folder, name = sys.argv[1:3]
    return ZooModel(Path(folder), name)
