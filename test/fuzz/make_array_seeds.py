"""Writes the .npz and .pb seeds in arrays/, which fit test/formats/onnx/network.onnx."""

import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import onnx

FOLDER = Path(__file__).with_name("arrays")


def main() -> None:
    x = np.arange(72, dtype=np.float32).reshape(1, 2, 6, 6) % 3
    np.savez(FOLDER / "stored.npz", x=x)
    np.savez_compressed(FOLDER / "deflated.npz", x=x, mask=np.asfortranarray(x > 0))
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        np.savez_compressed(FOLDER / "zip64.npz", x=x, y=x)
    onnx.save_tensor(onnx.numpy_helper.from_array(x, "x"), FOLDER / "raw.pb")
    for name in ["FLOAT", "DOUBLE", "INT64", "UINT32", "BOOL"]:
        typed = onnx.helper.make_tensor("x", getattr(onnx.TensorProto, name), x.shape, x)
        onnx.save_tensor(typed, FOLDER / f"{name.lower()}.pb")


if __name__ == "__main__":
    main()
