"""Dumps a function as NAME_v1.mge and NAME_v2.mge, with what MegEngine computes from them.

The results go into NAME.npz, or into NAME_v1.npz and NAME_v2.npz if the two files disagree. The
keys are `RUN/in/NAME` and `RUN/out/NAME`. Run 0 has the shapes that the model was dumped with.
`step/NAME` marks an output as quantized, and holds the distance between two of its values.
`shared.NAME.npz` belongs to the file of that name in ../shared/models/mge.
"""

import io
import zlib
from pathlib import Path

import megengine as mge
import numpy as np
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin
from megengine.utils.comp_graph_tools import GraphInference

FOLDER = Path(__file__).resolve().parents[1] / "mge"
SHARED = Path(__file__).resolve().parents[4] / "shared/models/mge"

AS_TRACED = {"optimize_for_inference": False, "no_change_graph": True}
FUSED = {"enable_fuse_conv_bias_nonlinearity": True}
CONTAINERS = {"v1": {"dump_format": "FBS"}, "v2": {}}

rng = np.random.default_rng(0)


def seed(name):
    number = zlib.crc32(name.encode())
    rng.bit_generator.state = np.random.default_rng(number).bit_generator.state
    # MegEngine's modules draw their first weights from these.
    np.random.seed(number)
    mge.random.seed(number)


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float32)


def weight(*shape):
    return mge.Tensor(normal(*shape) / np.sqrt(np.prod(shape[1:]), dtype=np.float32))


def call(op, *inputs):
    return apply(op, *inputs)[0]


def elemwise(mode, *inputs):
    return call(builtin.Elemwise(mode=mode), *inputs)


def dump(function, inputs, **options):
    """`function` takes the inputs by name, and returns a dictionary of outputs."""
    names = []

    def traced(*arguments):
        outputs = function(**dict(zip(inputs, arguments)))
        names[:] = outputs
        return tuple(outputs.values())

    trace = mge.jit.trace(traced, symbolic=True, capture_as_const=True)
    trace(*map(mge.Tensor, inputs.values()))
    file = io.BytesIO()
    trace.dump(file, arg_names=list(inputs), output_names=names, **options)
    return file.getvalue()


def results(model, runs, steps=None):
    """What MegEngine computes from the file, which a writer's bug can set apart from the traced
    function."""
    arrays = {f"step/{name}": np.float64(step) for name, step in (steps or {}).items()}
    for index, inputs in enumerate(runs):
        arrays.update({f"{index}/in/{name}": value for name, value in inputs.items()})
        for name, value in GraphInference(io.BytesIO(model)).run(inp_dict=inputs).items():
            if value.dtype.metadata and "scale" in value.dtype.metadata.get("mgb_dtype", {}):
                arrays[f"step/{name}"] = np.float64(1)
            arrays[f"{index}/out/{name}"] = value.astype(value.dtype.str)
    return arrays


def record(path, model, runs, steps=None):
    np.savez_compressed(path, **results(model, runs, steps))


def save(name, models, runs, steps=None, compute=results):
    """`models` holds a file's bytes for each container."""
    recorded = {}
    for container, model in models.items():
        (FOLDER / f"{name}_{container}.mge").write_bytes(model)
        recorded[f"{name}_{container}"] = compute(model, runs, steps)
    for stem in (name, *recorded):
        (FOLDER / f"{stem}.npz").unlink(missing_ok=True)
    contents = [[(k, v.shape, v.tobytes()) for k, v in each.items()] for each in recorded.values()]
    if all(each == contents[0] for each in contents):
        recorded = {name: recorded.popitem()[1]}
    for stem, arrays in recorded.items():
        np.savez_compressed(FOLDER / f"{stem}.npz", **arrays)


def write(name, function, runs, steps=None, containers=CONTAINERS, **options):
    """`runs` lists sets of inputs, at other shapes wherever the graph allows them. `steps` gives
    the scale of each output that is a dequantized value. `options` go to MegEngine's dump."""
    models = {each: dump(function, runs[0], **CONTAINERS[each], **options) for each in containers}
    save(name, models, runs, steps)


def write_refused(name, function, inputs, **options):
    for container, choice in CONTAINERS.items():
        model = dump(function, inputs, **choice, **options)
        (FOLDER / f"refused.{name}_{container}.mge").write_bytes(model)
