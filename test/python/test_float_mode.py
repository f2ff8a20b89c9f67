import ctypes

import numpy as np
import onnx
import onnx.helper
import onnx.numpy_helper
import relite

FE_DOWNWARD = 0x400


def test_shapes_do_not_depend_on_the_callers_rounding_mode():
    # 10 * 0.7f rounds to 7, and down to 6.9999995.
    scales = onnx.numpy_helper.from_array(np.array([1, 1, 0.7, 0.7], np.float32), "scales")
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Resize", ["x", "", "scales"], ["y"])],
        "resize",
        [onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 1, 10, 10])],
        [onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)],
        [scales],
    )
    opset = onnx.helper.make_opsetid("", 19)
    file = onnx.helper.make_model(graph, opset_imports=[opset]).SerializeToString()
    x = np.zeros((1, 1, 10, 10), np.float32)
    libm = ctypes.CDLL("libm.so.6")
    saved = libm.fegetround()
    assert libm.fesetround(FE_DOWNWARD) == 0
    try:
        y = relite.Model(file).run({"x": x})["y"]
    finally:
        libm.fesetround(saved)
    assert y.shape == (1, 1, 7, 7)
