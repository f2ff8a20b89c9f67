"""Where the models come from: the Hugging Face cache, or exports in Relite's own."""

from __future__ import annotations

import fcntl
import hashlib
import shutil
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from bench.environments import REPOSITORY, Environment, cache_directory, run_module
from bench.tensors import Tensors

# Everything that decides the contents of an export.
_RECIPE = ("model_check/export.py", "toolchain/envs/models.yml")


def minilm_file(name: str) -> Path:
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))


def exported(name: str) -> tuple[Path, dict[str, Tensors]]:
    """A model's file and its cases by name. It is exported on first use."""
    recipe = hashlib.sha256(b"".join((REPOSITORY / file).read_bytes() for file in _RECIPE))
    exports = cache_directory() / "exports"
    folder = exports / f"{name}-{recipe.hexdigest()[:12]}"
    exports.mkdir(parents=True, exist_ok=True)
    with (exports / f".{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _export(name, folder)
    cases = {file.stem: dict(np.load(file)) for file in sorted(folder.glob("*.npz"))}
    return folder / "model.onnx", cases


def _export(name: str, folder: Path) -> None:
    print(f"Exporting {name} to {folder}", file=sys.stderr)
    for stale in folder.parent.glob(f"{name}-*"):
        shutil.rmtree(stale)
    draft = folder.with_name(f"{name}-draft")
    draft.mkdir()
    run_module(Environment.MAIN, "model_check.export", name, draft)  # MAIN is this interpreter.
    draft.rename(folder)
