"""Runs ONNX models of one node, in Relite and in what it is compared with."""

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import pytest
import relite
from onnx import helper


class Node:
    """A model of one node. An input of None is left out, and so is an output named ""."""

    def __init__(self, name, inputs, outputs=("y",), opset=22, **attributes):
        domain, _, op_type = name.rpartition("::")
        self.feeds = {f"x{i}": x for i, x in enumerate(inputs) if x is not None}
        names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
        self.node = helper.make_node(op_type, names, outputs, domain=domain, **attributes)
        self.opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]

    def model(self, fixed=True):
        def port(name, x):
            shape = x.shape if fixed else [None] * x.ndim
            return helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(x.dtype), shape
            )

        inputs = [port(name, x) for name, x in self.feeds.items()]
        outputs = [onnx.ValueInfoProto(name=name) for name in self.node.output if name]
        graph = helper.make_graph([self.node], "model", inputs, outputs)
        return helper.make_model(graph, opset_imports=self.opsets, ir_version=10)

    def by_onnxruntime(self):
        return session(self.model().SerializeToString()).run(None, self.feeds)

    def by_standard(self):
        return onnx.reference.ReferenceEvaluator(self.model()).run(None, self.feeds)

    def run(self, fixed=True, reference=False):
        model = relite.Model(self.model(fixed).SerializeToString(), threads=1, reference=reference)
        return list(model.run(self.feeds).values())

    def check(self, expected=None, tolerance=1e-5):
        """Compares both paths, with the extents fixed by the file and left free."""
        expected = self.by_onnxruntime() if expected is None else expected
        for fixed in (True, False):
            for reference in (True, False):
                assert_close(self.run(fixed, reference), expected, tolerance)

    def fails(self, code, pattern, fixed=False):
        with pytest.raises(relite.Error, match=pattern) as caught:
            self.run(fixed)
        assert caught.value.code == code


def session(model, options=None):
    options = options or onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options)


def assert_close(actual, expected, tolerance=1e-5):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)
