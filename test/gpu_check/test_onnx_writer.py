import numpy as np
import onnx
import pytest
import relite

from gpu_check.onnx_writer import GraphWriter


@pytest.mark.parametrize("float_type", ["float32", "float16"])
def test_onnx_accepts_the_model_and_it_computes_what_was_written(float_type):
    graph = GraphWriter(float_type)
    weights = np.arange(600.0).reshape(3, 200) % 5
    rows = graph.add("Reshape", graph.add("Transpose", "x", perm=[0, 2, 1]), [0, -1])
    graph.add("Clip", graph.add("Gemm", rows, weights, transB=1), 0.0, 400.0, output="y")
    model = graph.model(("x", (1, 2, 100)), ("y", (1, 3)))
    onnx.checker.check_model(model, full_check=True)

    x = (np.arange(800).reshape(4, 2, 100) % 3).astype(float_type)
    expected = (x.transpose(0, 2, 1).reshape(4, -1) @ weights.T).clip(0, 400).astype(float_type)
    np.testing.assert_array_equal(relite.Model(model).run({"x": x})["y"], expected, strict=True)
