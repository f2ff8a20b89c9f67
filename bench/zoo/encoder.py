"""Copies a published file of MiniLM-L6, and makes its inputs. Runs in the models' environment."""

from __future__ import annotations

import shutil

import numpy as np

from bench.tensors import save_tensors
from bench.zoo.catalog import BATCH_SIZES, Format, model_from_command_line
from model_check.files import minilm_file

TOKENS = 128
_CLS, _SEP = 101, 102
_WORDS = (2000, 29000)  # Within the vocabulary, past the special tokens and single characters.


def main() -> None:
    model = model_from_command_line().draft
    shutil.copyfile(minilm_file(model.recipe.source), model.file(Format.ONNX))
    random = np.random.default_rng(0)
    for batch in BATCH_SIZES:
        ids = random.integers(*_WORDS, size=(batch, TOKENS))
        ids[:, 0], ids[:, -1] = _CLS, _SEP
        masks = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        save_tensors(model.inputs(batch), {"input_ids": ids, **masks})


if __name__ == "__main__":
    main()
