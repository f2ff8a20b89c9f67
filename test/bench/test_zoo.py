import json
from pathlib import Path

import numpy as np
import pytest

from bench.errors import BenchError
from bench.tensors import save_tensors
from bench.zoo.build import is_current, verify
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel


def make_model(folder: Path, input_effect: float = 0.5, fused_offset: float = 0) -> ZooModel:
    model = ZooModel(folder, "net")
    random = np.random.default_rng(0)
    for batch in BATCH_SIZES:
        outputs = 1 + input_effect * random.random((batch, 10))
        for file_format in Format:
            offset = fused_offset if file_format is Format.FUSED_MGE else 0
            save_tensors(model.expected(batch, file_format), {"y": outputs + offset})
            model.file(file_format).touch()
    model.manifest.write_text(json.dumps({"recipe": "first"}))
    return model


def test_accepts_a_sound_model(tmp_path: Path) -> None:
    assert 0 < verify(make_model(tmp_path, fused_offset=1e-5))["disagreement"] < 1e-5


def test_refuses_outputs_that_barely_depend_on_the_input(tmp_path: Path) -> None:
    with pytest.raises(BenchError, match="two inputs"):
        verify(make_model(tmp_path, input_effect=1e-3))


def test_refuses_files_that_disagree(tmp_path: Path) -> None:
    with pytest.raises(BenchError, match="differ by"):
        verify(make_model(tmp_path, fused_offset=1e-3))


def test_a_model_is_stale_with_another_recipe_or_a_missing_file(tmp_path: Path) -> None:
    model = make_model(tmp_path)
    assert is_current(model, "first")
    assert not is_current(model, "second")
    model.file(Format.MGE).unlink()
    assert not is_current(model, "first")


def test_a_model_is_stale_without_its_manifest(tmp_path: Path) -> None:
    model = make_model(tmp_path)
    model.manifest.unlink()
    assert not is_current(model, "first")
