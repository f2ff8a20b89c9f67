"""What docs/limits.md promises of memory, of a model's size and of loops."""

import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import relite
from onnx import helper

MIB = 1 << 20
ONE = np.ones(1, np.float32)


@pytest.fixture
def room():
    """Sets the memory limit to what is in use now, plus a number of bytes."""

    def leave(size):
        gc.collect()
        relite.set_memory_limit(relite.memory_in_use() + size)

    yield leave
    relite.set_memory_limit(None)


def refusal(code, pattern):
    return pytest.raises(relite.Error, match=pattern, check=lambda error: error.code == code)


def over_the_memory_limit():
    return refusal("out_of_memory", "would pass the memory limit")


@pytest.fixture
def spread(onnx_file):
    """Makes models that repeat x `n` times as `wide`, and then compute y as `rest` says."""
    return lambda rest: onnx_file(
        f"(float[1] x, int64[1] n) => (float[N] y) {{ wide = Expand(x, n) \n {rest} }}"
    )


def run_at(model, count):
    return model.run({"x": ONE, "n": np.array([count])})["y"]


def port(name, shape=(1,), dtype=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, dtype, shape)


def serialized(nodes, inputs=("x",), outputs=("y",), functions=(), **fields):
    ports = [[port(name, [None]) for name in names] for names in (inputs, outputs)]
    graph = helper.make_graph(nodes, "graph", *ports, **fields)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("example", 1)]
    return helper.make_model(graph, opset_imports=opsets, functions=functions).SerializeToString()


def doubling_functions(levels):
    """A model of 2 ** levels Sin nodes."""
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("example", 1)]
    body, functions = [helper.make_node("Sin", ["x"], ["y"])], []
    for level in range(levels + 1):
        functions.append(helper.make_function("example", f"f{level}", ["x"], ["y"], body, opsets))
        body = [helper.make_node(f"f{level}", [a], [b], domain="example") for a, b in ("xt", "ty")]
    call = helper.make_node(f"f{levels}", ["x"], ["y"], domain="example")
    return serialized([call], functions=functions)


def test_the_default_memory_limit_follows_the_machine(spread):
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert 0 < relite.memory_limit() <= machine * 3 // 4
    path = spread("y = Sin(wide)")
    assert path.stat().st_size < 200
    if machine > 2**36:
        pytest.skip("one tensor cannot be several times this machine's memory")
    with over_the_memory_limit():
        run_at(relite.Model(path), machine)


def test_the_memory_limit_can_be_set_and_restored(room):
    default = relite.memory_limit()
    relite.set_memory_limit(12345)
    assert relite.memory_limit() == 12345
    for wrong in (0, -1, 1.5, "1G"):
        with refusal("invalid_argument", "positive integer"):
            relite.set_memory_limit(wrong)
    relite.set_memory_limit(None)
    assert relite.memory_limit() == default


@pytest.mark.parametrize(
    ("rest", "reference"),
    [
        pytest.param("y = Sin(wide)", False, id="output"),
        pytest.param("waves = Sin(wide) \n y = ReduceMax(waves)", False, id="arena"),
        pytest.param("y = Sin(wide)", True, id="reference"),
    ],
)
def test_a_run_over_the_memory_limit_fails_and_the_next_works(spread, room, rest, reference):
    model = relite.Model(spread(rest), reference=reference)
    room(16 * MIB)
    with over_the_memory_limit():
        run_at(model, 8 * MIB)
    np.testing.assert_allclose(run_at(model, 1000), np.sin(1), rtol=1e-6)


def test_the_wide_copies_of_the_reference_count(room):
    x = np.ones(4 * MIB, np.int8)
    room(16 * MIB)
    with over_the_memory_limit():
        relite.ops.run("Elemwise", x, mode="abs", algorithm="naive")
    room(128 * MIB)
    assert relite.ops.run("Elemwise", x, mode="abs", algorithm="naive")[0].all()


def test_weights_and_their_packs_count(onnx_file, room):
    weights = np.ones((1024, 2048), np.float32)
    graph = "(float[N, 1024] x) => (float[N, 2048] y) { y = MatMul(x, w) }"
    contents = onnx_file(graph, w=weights).read_bytes()
    inputs = {"x": np.ones((8, 1024), np.float32)}
    room(4 * MIB)
    with over_the_memory_limit():
        relite.Model(contents)
    room(12 * MIB)
    model = relite.Model(contents)
    with over_the_memory_limit():
        model.run(inputs)
    room(12 * MIB)
    assert (model.run(inputs)["y"] == 1024).all()


def test_all_that_is_counted_is_given_back(classifier, digits):
    gc.collect()
    before = relite.memory_in_use()
    for reference in (False, True):
        model = relite.Model(classifier, reference=reference)
        outputs = model.run({"x": np.ones((2, 3, 64, 64), np.float32)})
        assert relite.memory_in_use() > before
        del model, outputs
    relite.Model(digits / "digits.mge")
    gc.collect()
    assert relite.memory_in_use() == before


def test_a_sparse_tensor_counts_at_its_dense_size(room):
    values = onnx.numpy_helper.from_array(ONE, "w")
    indices = onnx.numpy_helper.from_array(np.array([0]))
    sparse = helper.make_sparse_tensor(values, indices, [16 * MIB])
    contents = serialized([helper.make_node("Add", ["x", "w"], ["y"])], sparse_initializer=[sparse])
    room(16 * MIB)
    with over_the_memory_limit():
        relite.Model(contents)


def test_decoding_counts(room):
    graph_field, empty_node = b"\x3a\x80\x80\x40", b"\x0a\x00"  # The graph takes 1 MiB.
    room(8 * MIB)
    with refusal("out_of_memory", "while reading the ONNX model"):
        relite.Model(b"\x08\x08" + graph_field + empty_node * (MIB // 2))


def test_folding_leaves_a_constant_that_keeps_doubling_to_the_run(room):
    nodes = [helper.make_node("Constant", [], ["c0"], value_floats=[1.0])]
    nodes += [helper.make_node("Concat", [f"c{i}"] * 2, [f"c{i + 1}"], axis=0) for i in range(30)]
    room(256 * MIB)
    model = relite.Model(serialized([*nodes, helper.make_node("Add", ["x", "c30"], ["y"])]))
    with over_the_memory_limit():
        model.run({"x": ONE})


def test_the_expansion_of_functions_counts(room):
    room(16 * MIB)
    relite.Model(doubling_functions(8))
    with over_the_memory_limit():
        relite.Model(doubling_functions(16))


def test_stacked_outputs_of_a_loop_count(onnx_file, room):
    path = onnx_file(
        """(float[N] x, int64 n) => (float[K, N] y) {
            y = Loop(n, ) <body = step (int64 i, bool go) => (bool on, float[N] item) {
                on = Identity(go)
                item = Neg(x)
            }>
        }"""
    )
    model = relite.Model(path)
    room(16 * MIB)
    with over_the_memory_limit():
        model.run({"x": np.ones(MIB // 4, np.float32), "n": np.array(100)})


def test_a_tensor_that_takes_no_memory_has_a_limit_too(spread):
    with refusal("unsupported", "limit of 68719476736 elements"):
        run_at(relite.Model(spread("y = ReduceMax(wide)")), 2**36 + 1)


def test_rank_and_the_parts_of_a_split_have_limits(onnx_file):
    graph = "(float[1] x, int64[N] shape) => (float[] y) { y = Reshape(x, shape) }"
    model = relite.Model(onnx_file(graph))
    assert model.run({"x": ONE, "shape": np.ones(12, np.int64)})["y"].ndim == 12
    with pytest.raises(relite.Error, match="limit of 12"):
        model.run({"x": ONE, "shape": np.ones(13, np.int64)})
    parts = [f"p{i}" for i in range(65537)]
    with pytest.raises(relite.Error, match="65536"):
        relite.Model(serialized([helper.make_node("Split", ["x"], parts)], outputs=["p0"]))


def test_too_many_nodes_are_refused():
    node = helper.make_node("Sin", [], [])
    opsets = [helper.make_opsetid("", 18)]
    function = helper.make_function("example", "f", [], [], [node] * 1000, opsets)
    calls = [helper.make_node("f", [], [], domain="example")] * 1000
    with refusal("unsupported", "limit of 1000000 nodes"):
        relite.Model(serialized(calls, functions=[function]))
    with refusal("unsupported", "too many nodes"):
        relite.Model(doubling_functions(40))


@pytest.fixture
def on_a_small_stack():
    before = threading.stack_size(MIB // 2)
    with ThreadPoolExecutor(1) as pool:
        yield lambda function: pool.submit(function).result()
    threading.stack_size(before)


def nested_ifs(levels):
    """y is -x if x is not 0."""

    def branch(node):
        return helper.make_graph([node], "branch", [], [port(node.output[0], None)])

    node = helper.make_node("Neg", ["x"], ["inner"])
    for level in range(levels):
        other = branch(helper.make_node("Identity", ["x"], [f"other{level}"]))
        result = "y" if level == levels - 1 else f"y{level}"
        node = helper.make_node("If", ["c"], [result], then_branch=branch(node), else_branch=other)
    return serialized([helper.make_node("Cast", ["x"], ["c"], to=onnx.TensorProto.BOOL), node])


def test_deep_subgraphs_fit_a_small_stack(on_a_small_stack):
    contents = nested_ifs(31)
    assert on_a_small_stack(lambda: relite.Model(contents).run({"x": ONE}))["y"] == -1


def test_deeper_subgraphs_are_refused():
    def field(number, contents):
        """By hand, since the onnx package has the same limit."""
        size = len(contents)
        return bytes([number << 3 | 2, size & 127 | 128, size >> 7]) + contents

    graph = b""
    for _ in range(34):
        graph = field(1, field(5, field(6, graph)))  # A node, its attribute, and that one's graph.
    with refusal("invalid_model", "nest too deeply"):
        relite.Model(b"\x08\x08" + field(7, graph))
    with refusal("unsupported", "nest more than 64 deep"):
        relite.Model(doubling_functions(64))


def test_a_long_chain_fits_a_small_stack(on_a_small_stack):
    count = 30_000
    kinds = ("Neg", "Transpose", "Identity", "Neg", "Abs")
    nodes = [helper.make_node(kinds[i % 5], [f"v{i}"], [f"v{i + 1}"]) for i in range(count)]
    contents = serialized(nodes, ["v0"], [f"v{count}"])
    outputs = on_a_small_stack(lambda: relite.Model(contents).run({"v0": -3 * ONE}))
    assert outputs[f"v{count}"] == 3


@pytest.mark.parametrize("listed", [False, True])
def test_a_wide_graph(listed):
    count = 5000
    parts, negated = ([f"{kind}{i}" for i in range(count)] for kind in "pn")
    sizes = onnx.numpy_helper.from_array(np.tile([1, 3], count // 2), "sizes")
    nodes = [
        helper.make_node("Split", ["x", "sizes"], parts)
        if listed
        else helper.make_node("Split", ["x"], parts, num_outputs=count),
        *(helper.make_node("Neg", [part], [result]) for part, result in zip(parts, negated)),
        helper.make_node("Concat", negated, ["y"], axis=0),
    ]
    x = np.arange(2 * count, dtype=np.float32)
    model = relite.Model(serialized(nodes, initializer=[sizes]))
    np.testing.assert_array_equal(model.run({"x": x})["y"], -x)


@pytest.fixture
def counting(onnx_file):
    """Makes models that add 1 to x for `n` trips, or until `on`, computed as given, is false."""
    return lambda on: onnx_file(
        f"""(float x, int64 n, float end) => (float y) {{
            y = Loop(n, , x) <body = step (int64 i, bool go, float sum) => (bool on, float next) {{
                next = Add(sum, one)
                on = {on}
            }}>
        }}""",
        one=np.array(1, np.float32),
    )


def count_up(model, trips, end=0):
    inputs = {"x": np.array(0, np.float32), "n": np.array(trips), "end": np.array(end, np.float32)}
    return model.run(inputs)["y"]


@pytest.mark.parametrize("on", ["Identity(go)", "Equal(one, one)"])
def test_a_counted_loop_over_the_limit_is_refused_before_it_starts(counting, on):
    with refusal("unsupported", "loop limit of 10000000 trips"):
        count_up(relite.Model(counting(on)), 10**7 + 1)
    with refusal("unsupported", f"loop limit of {2**61} trips"):
        count_up(relite.Model(counting(on), loop_limit=2**61), 2**62)


def test_a_loop_with_a_condition_stops_at_the_limit(counting):
    model = relite.Model(counting("Less(next, end)"), loop_limit=100)
    with refusal("unsupported", "loop limit of 100 trips"):
        count_up(model, 2**63 - 1, end=101)
    for _ in range(2):
        assert count_up(model, 2**63 - 1, end=100) == 100


def test_nested_loops_share_the_limit(onnx_file):
    path = onnx_file(
        """(float x, int64 n) => (float y) {
            y = Loop(n, , x) <body = outer (int64 i, bool go, float a) => (bool on, float b) {
                on = Identity(go)
                b = Loop(n, , a) <body = inner (int64 j, bool g, float c) => (bool o, float d) {
                    o = Identity(g)
                    d = Add(c, x)
                }>
            }>
        }"""
    )
    inputs = {"x": np.array(1, np.float32), "n": np.array(10)}
    assert relite.Model(path, loop_limit=110).run(inputs)["y"] == 101
    with refusal("unsupported", "loop limit"):
        relite.Model(path, loop_limit=109).run(inputs)
