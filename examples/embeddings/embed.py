"""Embeds sentences with all-MiniLM-L6-v2, and prints their cosine similarities."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import numpy as np
import relite
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # Where sentence-transformers cuts this model's input.
SENTENCES = (
    "A cat sleeps on the sofa.",
    "The kitten is napping on the couch.",
    "Interest rates rose again this quarter.",
    "The central bank has made borrowing more expensive.",
)


class Embedder:
    def __init__(self, model_file: str) -> None:
        self._model = relite.Model(hf_hub_download(REPOSITORY, model_file))
        self._tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.enable_padding()  # To the longest of each batch.

    def embed(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """A row of unit length for each sentence."""
        batch = self._tokenizer.encode_batch(list(sentences))
        mask = np.array([row.attention_mask for row in batch], np.int64)
        inputs = {
            "input_ids": np.array([row.ids for row in batch], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.array([row.type_ids for row in batch], np.int64),
        }
        tokens = self._model.run(inputs)["last_hidden_state"]
        means = tokens.mean(axis=1, where=mask[..., None] == 1)
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="*", metavar="SENTENCE", default=SENTENCES)
    parser.add_argument("--quantized", action="store_true", help="use the 8-bit model")
    arguments = parser.parse_args()

    embedder = Embedder("onnx/model_quantized.onnx" if arguments.quantized else "onnx/model.onnx")
    embeddings = embedder.embed(arguments.sentences)
    for similarities, sentence in zip(embeddings @ embeddings.T, arguments.sentences):
        print(*(f"{similarity:5.2f}" for similarity in similarities), "", sentence)


if __name__ == "__main__":
    main()
