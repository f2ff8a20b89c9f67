"""Builds the models that are missing from the zoo or stale."""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import json
import shutil
import sys
from collections.abc import Iterable

from bench.environments import REPOSITORY, Environment, cache_directory, run_module
from bench.errors import BenchError
from bench.tensors import TOLERANCE, load_tensors, relative_error
from bench.zoo.cases import Expectation, samples
from bench.zoo.catalog import BATCH_SIZES, DECODER, RECIPES, Format, ZooModel

# Far above the tolerance, so that a runtime which ignores its input cannot pass the check.
MINIMUM_INPUT_EFFECT = 100 * TOLERANCE

# Some of MegEngine's x86 kernels are silently wrong; this selects its reference kernels.
_REFERENCE_KERNELS = {"MGB_USE_MEGDNN_DBG": "2"}


def ensure_zoo(names: Iterable[str]) -> list[ZooModel]:
    folder = cache_directory() / "zoo"
    folder.mkdir(parents=True, exist_ok=True)
    # Apart, so that nobody who tunes on the zoo's files comes across a held-out network.
    models = [ZooModel(folder if name in RECIPES else folder / "held-out", name) for name in names]
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for model in models:
            _ensure(model)
    return models


def _ensure(model: ZooModel) -> None:
    if model.float_model:
        _ensure(model.float_model)
    digest = recipe_digest(model)
    if not is_current(model, digest):
        print(f"Building {model.name} in {model.folder}", file=sys.stderr)
        _build(model, digest)


def recipe_digest(model: ZooModel) -> str:
    """Of all that decides this model's files, and of nothing that concerns only other models."""
    recipe, builder = model.recipe, model.recipe.builder
    patterns = [f"bench/zoo/{builder.module}.py", "bench/zoo/expect.py", *builder.uses]
    patterns.append(builder.environment.value)
    if Format.MGE in recipe.formats:
        patterns.append(Environment.MEGENGINE.value)
    digest = hashlib.sha256(f"{recipe.source} {BATCH_SIZES}".encode())
    for pattern in patterns:
        for file in sorted(REPOSITORY.glob(pattern)):
            digest.update(file.read_bytes())
    if model.float_model:
        digest.update(recipe_digest(model.float_model).encode())
    return digest.hexdigest()


def is_current(model: ZooModel, digest: str) -> bool:
    try:
        manifest = json.loads(model.manifest.read_text())
    except (OSError, ValueError):
        return False
    files = [model.cases, *map(model.file, model.recipe.formats)]
    return manifest.get("recipe") == digest and all(file.exists() for file in files)


def verify(model: ZooModel) -> dict[str, float]:
    """Refuses a model whose files disagree, or whose outputs barely depend on the input."""
    disagreement = max(
        relative_error(
            load_tensors(model.expected(batch, file_format)),
            load_tensors(model.expected(batch, Format.ONNX)),
        )
        for batch, file_format in itertools.product(BATCH_SIZES, model.recipe.formats)
    )
    if disagreement > TOLERANCE:
        raise BenchError(f"{model.name}: MegEngine and ONNX Runtime differ by {disagreement:.1e}")

    outputs = samples(lambda batch: model.expected(batch, Format.ONNX))
    input_effect = min(relative_error(*pair) for pair in itertools.combinations(outputs, 2))
    if input_effect < MINIMUM_INPUT_EFFECT:
        raise BenchError(f"{model.name}: two inputs give outputs only {input_effect:.1e} apart")
    figures = {"disagreement": disagreement, "input_effect": input_effect}
    if model.float_model:
        expectations = list(map(Expectation, outputs, samples(model.unquantized)))
        pairs = itertools.permutations(expectations, 2)
        effect = min(one.error(other.outputs) for one, other in pairs)
        if effect <= expectations[0].limit:
            raise BenchError(f"{model.name}: quantization noise hides which input was given")
        figures["input_effect_over_noise"] = effect
    return figures


def _build(model: ZooModel, digest: str) -> None:
    draft, builder = model.draft, model.recipe.builder
    shutil.rmtree(draft.folder, ignore_errors=True)  # What an interrupted build left.
    draft.folder.mkdir(parents=True)

    run_module(builder.environment, f"bench.zoo.{builder.module}", model.folder, model.name)
    if Format.MGE in model.recipe.formats:
        run_module(
            Environment.MEGENGINE,
            "bench.convert.to_megengine",
            draft.description,
            draft.file(Format.MGE),
            "--fused",
            draft.file(Format.FUSED_MGE),
        )
    figures = {}
    if builder is not DECODER:  # Which brings its own expected tokens.
        for file_format in model.recipe.formats:
            run_module(
                Environment.PEERS if file_format is Format.ONNX else Environment.MEGENGINE,
                "bench.zoo.expect",
                model.folder,
                model.name,
                file_format.value,
                variables=_REFERENCE_KERNELS,
            )
        figures = verify(draft)
    draft.manifest.write_text(json.dumps({"recipe": digest, **figures}, indent=2))
    _publish(draft, model)
    shutil.rmtree(draft.folder)


def _publish(draft: ZooModel, model: ZooModel) -> None:
    model.manifest.unlink(missing_ok=True)
    for file_format in model.recipe.formats:
        draft.file(file_format).replace(model.file(file_format))
    shutil.rmtree(model.cases, ignore_errors=True)
    draft.cases.replace(model.cases)
    draft.manifest.replace(model.manifest)
