import json
import subprocess
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_a_rust_program_passes_the_small_config(dist, onnx_file, rng, tmp_path):
    toolchain = FOLDER.parents[1] / "toolchain"
    rust = Path(output(toolchain / "ensure_env.sh", toolchain / "envs/rust.yml").strip())
    client, linker = tmp_path / "client", Path(sys.prefix, "bin/clang")
    output(
        rust / "bin/rustc",
        "--edition=2024",
        f"-Clinker={linker}",
        FOLDER / "client.rs",
        "-o",
        client,
    )

    weights = rng.standard_normal((8, 4), np.float32)
    model = onnx_file("(float[N, 8] x) => (float[N, 4] y) { y = MatMul(x, w) }", w=weights)
    lines = output(client, dist / "lib/liblite_shared_1_8.so", model, "x", "y").splitlines()
    version, *results = map(json.loads, lines)
    assert version == [1, 8, 2]
    for period, result in zip([3, 5, 7], results, strict=True):
        x = np.arange(16).reshape(2, 8) % period / period
        np.testing.assert_allclose(result, (x @ weights).ravel(), atol=1e-5)
