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
from bench.zoo.catalog import BATCH_SIZES, Format, ZooModel

# Far above the tolerance, so that a runtime which ignores its input cannot pass the check.
MINIMUM_INPUT_EFFECT = 100 * TOLERANCE

# Everything that decides the contents of the zoo.
_RECIPE = (
    "bench/convert/*.py",
    "bench/zoo/*.py",
    Environment.MEGENGINE.value,
    Environment.PEERS.value,
)
# Some of MegEngine's x86 kernels are silently wrong; this selects its reference kernels.
_REFERENCE_KERNELS = {"MGB_USE_MEGDNN_DBG": "2"}


def ensure_zoo(names: Iterable[str]) -> list[ZooModel]:
    folder = cache_directory() / "zoo"
    folder.mkdir(parents=True, exist_ok=True)
    models = [ZooModel(folder, name) for name in names]
    recipe = recipe_digest()
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for model in models:
            if not is_current(model, recipe):
                print(f"Building {model.name} in {folder}", file=sys.stderr)
                _build(model, recipe)
    return models


def recipe_digest() -> str:
    digest = hashlib.sha256()
    for pattern in _RECIPE:
        for file in sorted(REPOSITORY.glob(pattern)):
            digest.update(file.read_bytes())
    return digest.hexdigest()


def is_current(model: ZooModel, recipe: str) -> bool:
    try:
        manifest = json.loads(model.manifest.read_text())
    except (OSError, ValueError):
        return False
    files = [model.cases, *map(model.file, Format)]
    return manifest.get("recipe") == recipe and all(file.exists() for file in files)


def verify(model: ZooModel) -> dict[str, float]:
    """Refuses a model whose files disagree, or whose outputs barely depend on the input."""
    disagreement = max(
        relative_error(
            load_tensors(model.expected(batch, file_format)),
            load_tensors(model.expected(batch, Format.ONNX)),
        )
        for batch, file_format in itertools.product(BATCH_SIZES, Format)
    )
    if disagreement > TOLERANCE:
        raise BenchError(f"{model.name}: MegEngine and ONNX Runtime differ by {disagreement:.1e}")

    samples = []
    for batch in BATCH_SIZES:
        outputs = load_tensors(model.expected(batch, Format.ONNX))
        samples += [{name: rows[i] for name, rows in outputs.items()} for i in range(batch)]
    input_effect = min(relative_error(*pair) for pair in itertools.combinations(samples, 2))
    if input_effect < MINIMUM_INPUT_EFFECT:
        raise BenchError(f"{model.name}: two inputs give outputs only {input_effect:.1e} apart")
    return {"disagreement": disagreement, "input_effect": input_effect}


def _build(model: ZooModel, recipe: str) -> None:
    draft = ZooModel(model.folder / ".draft", model.name)
    shutil.rmtree(draft.folder, ignore_errors=True)  # What an interrupted build left.
    draft.folder.mkdir()

    run_module(Environment.PEERS, "bench.zoo.export", draft.folder, draft.name)
    run_module(
        Environment.MEGENGINE,
        "bench.convert.to_megengine",
        draft.description,
        draft.file(Format.MGE),
        "--fused",
        draft.file(Format.FUSED_MGE),
    )
    for file_format in Format:
        run_module(
            Environment.PEERS if file_format is Format.ONNX else Environment.MEGENGINE,
            "bench.zoo.expect",
            draft.folder,
            draft.name,
            file_format.value,
            variables=_REFERENCE_KERNELS,
        )
    draft.manifest.write_text(json.dumps({"recipe": recipe, **verify(draft)}, indent=2))
    _publish(draft, model)
    shutil.rmtree(draft.folder)


def _publish(draft: ZooModel, model: ZooModel) -> None:
    model.manifest.unlink(missing_ok=True)
    for file_format in Format:
        draft.file(file_format).replace(model.file(file_format))
    shutil.rmtree(model.cases, ignore_errors=True)
    draft.cases.replace(model.cases)
    draft.manifest.replace(model.manifest)
