"""A pytest plug-in that keeps the small ONNX models that tests run, as seeds for the fuzzer.

They go to the folder in RELITE_FUZZ_SEEDS. A model's first input gets the shape that it was run
with, and the others become weights, so that mutations reach their values.
"""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
import relite

MAX_BYTES = 8192
PER_KIND = 3


def seed_from(contents, inputs):
    model = onnx.load_from_string(contents)
    ports = [port.name for port in model.graph.input if port.name in inputs]
    del model.graph.input[:]
    for name in ports:
        array = np.asarray(inputs[name])
        if name == ports[0]:
            dtype = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, array.shape))
        else:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def kind_of(model):
    """Models of one kind differ only in numbers, which the mutator varies anyway."""
    return tuple(
        (node.op_type, len(node.input), *((field.name, field.s) for field in node.attribute))
        for node in model.graph.node
    )


@pytest.fixture(scope="session", autouse=True)
def record_models():
    folder = Path(os.environ["RELITE_FUZZ_SEEDS"])
    kinds = Counter()

    class RecordedModel(relite.Model):
        def __init__(self, source, **options):
            super().__init__(source, **options)
            self.source = source

        def run(self, inputs, *arguments, **options):
            outputs = super().run(inputs, *arguments, **options)
            if isinstance(self.source, bytes):
                seed = seed_from(self.source, inputs)
                self.source = None
                if seed.ByteSize() <= MAX_BYTES and kinds[kind_of(seed)] < PER_KIND:
                    kinds[kind_of(seed)] += 1
                    (folder / f"recorded-{kinds.total()}").write_bytes(seed.SerializeToString())
            return outputs

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(relite, "Model", RecordedModel)
        yield
