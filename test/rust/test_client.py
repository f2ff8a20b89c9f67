import json

import numpy as np


def test_a_rust_program_passes_the_small_config(cargo, dist, onnx_file, rng):
    weights = rng.standard_normal((8, 4), np.float32)
    model = onnx_file("(float[N, 8] x) => (float[N, 4] y) { y = MatMul(x, w) }", w=weights)
    library = dist / "lib/liblite_shared_1_8.so"
    lines = cargo("run", "--bin=client", library, model, "x", "y").splitlines()
    version, *results = map(json.loads, lines)
    assert version == [1, 8, 2]
    for period, result in zip([3, 5, 7], results, strict=True):
        x = np.arange(16).reshape(2, 8) % period / period
        np.testing.assert_allclose(result, (x @ weights).ravel(), atol=1e-5)
