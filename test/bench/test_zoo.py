import json
from pathlib import Path

import numpy as np
import pytest

import bench.zoo.build
from bench.errors import BenchError
from bench.tensors import save_tensors
from bench.zoo.build import is_current, recipe_digest, verify
from bench.zoo.cases import Expectation, load_batch
from bench.zoo.catalog import BATCH_SIZES, RECIPES, Format, ZooModel


def make_model(folder: Path, input_effect: float = 0.5, fused_offset: float = 0) -> ZooModel:
    model = ZooModel(folder, "resnet18")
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


def test_an_edit_makes_only_its_own_models_stale(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(bench.zoo.build, "REPOSITORY", tmp_path)
    (tmp_path / "bench/zoo").mkdir(parents=True)

    def stale_after_editing(module: str) -> set[str]:
        before = {name: recipe_digest(ZooModel(tmp_path, name)) for name in RECIPES}
        (tmp_path / "bench/zoo" / module).write_text("# Edited.")
        return {name for name in RECIPES if recipe_digest(ZooModel(tmp_path, name)) != before[name]}

    assert stale_after_editing("quantize.py") == {"resnet50_int8", "mobilenet_v2_int8"}
    assert stale_after_editing("detector.py") == {"yolox_nano"}
    assert "resnet50_int8" in stale_after_editing("export.py")


def test_a_larger_batch_repeats_the_stored_samples(tmp_path: Path) -> None:
    model = ZooModel(tmp_path, "net")
    save_tensors(model.inputs(1), {"x": np.array([[0]])})
    save_tensors(model.inputs(3), {"x": np.array([[1], [2], [3]])})
    assert load_batch(model.inputs, 6)["x"].ravel().tolist() == [0, 1, 2, 3, 0, 1]


def test_a_quantized_output_may_be_as_far_off_as_its_noise() -> None:
    expected = Expectation({"y": np.array([10.0, 10])}, unquantized={"y": np.array([10.0, 11])})
    assert expected.error({"y": np.array([11.0, 11])}) <= expected.limit
    for wrong in ([11.5, 10], [10, np.nan], [10.0]):
        assert expected.error({"y": np.array(wrong)}) > expected.limit


def test_tokens_must_be_equal() -> None:
    expected = Expectation({"tokens": np.array([50_000, 7])})
    assert expected.error({"tokens": np.array([50_000, 7])}) == 0
    assert expected.error({"tokens": np.array([50_000, 8])}) > expected.limit


@pytest.mark.parametrize(("noise", "is_sound"), [(0.01, True), (1, False)])
def test_quantization_noise_must_not_hide_the_input(
    tmp_path: Path, noise: float, is_sound: bool
) -> None:
    model = ZooModel(tmp_path, "resnet50_int8")
    for batch in BATCH_SIZES:
        outputs = np.random.default_rng(batch).random((batch, 10))
        save_tensors(model.expected(batch, Format.ONNX), {"y": outputs})
        save_tensors(model.unquantized(batch), {"y": outputs + noise})
    if is_sound:
        assert verify(model)["input_effect_over_noise"] > 10
    else:
        with pytest.raises(BenchError, match="quantization noise hides"):
            verify(model)
