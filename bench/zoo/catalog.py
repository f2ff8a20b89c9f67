"""Which models the zoo holds, and where each one's files lie."""

from __future__ import annotations

import dataclasses
import enum
from pathlib import Path

# The zoo's name -> torchvision's.
ARCHITECTURES = {
    "resnet18": "resnet18",
    "resnet50": "resnet50",
    "mobilenet_v2": "mobilenet_v2",
    "shufflenet_v2": "shufflenet_v2_x1_0",
    "efficientnet_b0": "efficientnet_b0",
}
BATCH_SIZES = (1, 3)


class Format(enum.Enum):
    """A file of a model, by its suffix."""

    ONNX = "onnx"
    MGE = "mge"
    FUSED_MGE = "fused.mge"


@dataclasses.dataclass(frozen=True)
class ZooModel:
    folder: Path
    name: str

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
