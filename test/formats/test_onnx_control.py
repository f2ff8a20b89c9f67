"""If, Loop, Scan and a model's own functions."""

import numpy as np
import onnx
import onnxruntime
import pytest
import relite

X = np.random.default_rng(0).standard_normal((3, 2, 4), np.float32)
YES, NO = np.array(True), np.array(False)


def parse(graph, opset=18, functions=()):
    imports = f'opset_import: ["": {opset}, "local": 1, "example": 3]'
    text = f"<ir_version: 10, {imports}> model {graph}"
    return onnx.parser.parse_model("\n".join([text, *functions])).SerializeToString()


def function(text, opset=18, overload=""):
    imports = f'opset_import: ["": {opset}, "local": 1, "example": 5]'
    return f'<domain: "local", overload: "{overload}", {imports}> {text}'


def assert_gives(model, *cases):
    """Runs the (inputs, outputs) pairs in turn on one model, on both paths."""
    for reference in (True, False):
        loaded = relite.Model(model, threads=1, reference=reference)
        for inputs, expected in cases:
            for got, wanted in zip(loaded.run(inputs).values(), expected, strict=True):
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6, strict=True)


def assert_matches_onnxruntime(model, *feeds):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    assert_gives(model, *[(inputs, session.run(None, inputs)) for inputs in feeds])


def error_of(model):
    with pytest.raises(relite.Error) as caught:
        relite.Model(model)
    return caught.value.code, str(caught.value)


def test_branches_capture_through_any_nesting():
    model = parse("""(float[3, 2, 4] x, bool p, bool q) => (float[] y, float[] z)
        <float[4] w = {1, 2, 3, 4}> {
        r = Relu(x)
        y, z = If(p) <
            then_branch = a() => (float[] a1, float[] a2) {
                a2 = Neg(x)
                a1 = If(q) <then_branch = b() => (float[] b1) { b1 = Mul(r, w) },
                            else_branch = c() => (float[] c1) { c1 = Add(a2, x) }>
            },
            else_branch = d() => (float[] d1, float[] d2) <float[1] k = {7}> {
                d1 = Identity(w)
                d2 = Add(r, k)
            }>
    }""")
    flags = [(YES, YES), (NO, YES), (YES, NO), (YES, YES)]
    assert_matches_onnxruntime(model, *[{"x": X, "p": p, "q": q} for p, q in flags])


def test_a_branch_may_return_an_outer_value_as_it_is():
    model = parse("""(float[3, 2, 4] x, bool p) => (float[] y) <float[1] w = {5}> {
        y = If(p) <then_branch = a() => (float[] x) {}, else_branch = b() => (float[] w) {}>
    }""")
    assert_gives(model, ({"x": X, "p": YES}, [X]), ({"x": X, "p": NO}, [np.float32([5])]))


def test_a_constant_condition_drops_the_other_branch():
    model = parse("""(float[3, 2, 4] x) => (float[] y, float[] t) <bool p = {0}> {
        y = If(p) <then_branch = a() => (float[] u) { u = example.Missing(x) },
                   else_branch = b() => (float[] t) { t = Neg(x) }>
        t = Abs(x)
    }""")
    assert_gives(model, ({"x": X}, [-X, np.abs(X)]))


@pytest.mark.parametrize("axis", [2, 5], ids=["extent", "rank"])
def test_a_branch_that_does_not_suit_the_known_shapes_fails_only_if_taken(axis):
    model = parse(f"""(float[N, 2, 4] x, bool p) => (float[] y) <int64[1] axes = {{{axis}}}> {{
        y = If(p) <then_branch = a() => (float[] s) {{ s = Squeeze(x, axes) }},
                   else_branch = b() => (float[] t) {{ t = Identity(x) }}>
    }}""")
    assert_gives(model, ({"x": X, "p": NO}, [X]))
    with pytest.raises(relite.Error, match="Squeeze"):
        relite.Model(model).run({"x": X, "p": YES})


def test_a_loop_carries_values_that_grow_and_swap():
    model = parse("""(float[3, 2, 4] x, int64 n)
            => (float[] grown, float[] a, float[] b, int64[] s) {
        negated = Neg(x)
        grown, a, b, s = Loop(n, "", x, x, negated) <
            body = f(int64 i, bool c, float[] g, float[] p, float[] q)
                    => (bool c2, float[] g2, float[] p2, float[] q2, int64[3] size) {
                c2 = Identity(c)
                g2 = Concat<axis = 0>(g, p)
                p2 = Identity(q)
                q2 = Identity(p)
                size = Shape(g)
            }>
    }""")
    assert_matches_onnxruntime(model, *[{"x": X, "n": np.array(n)} for n in (3, 0, 1, 4)])


def test_a_carried_value_may_change_its_rank_whatever_is_declared():
    model = parse("""(float[3, 2, 4] x, int64 n) => (float[] y) <int64[1] zero = {0}> {
        y = Loop(n, "", x) <body = f(int64 i, bool c, float[9] v) => (bool c, float[9] w) {
            w = Unsqueeze(v, zero)
        }>
    }""")
    assert_gives(model, *[({"x": X, "n": np.array(n)}, [X[(None,) * n]]) for n in (2, 0)])


def test_a_loop_ends_on_its_condition_or_its_count():
    model = parse("""(float x, int64 n, bool go) => (float[] y, int64[] trips) <float top = {20}> {
        y, trips = Loop(n, go, x) <
            body = f(int64[1] i, bool c, float v) => (bool more, float w, int64[1] trip) {
                w = Add(v, v)
                more = Less(w, top)
                trip = Identity(i)
            }>
    }""")
    one = np.array(1, np.float32)
    feeds = [{"x": one, "n": np.array(n), "go": go} for n, go in [(99, YES), (2, YES), (9, NO)]]
    assert_matches_onnxruntime(model, *feeds)


def test_a_counted_loop_may_break():
    model = parse("""(float[3, 2, 4] x, int64 n) => (float[] y) <int64 two = {2}> {
        y = Loop(n, "", x) <body = f(int64 i, bool c, float[] v) => (bool more, float[] w) {
            w = Add(v, v)
            more = Less(i, two)
        }>
    }""")
    assert_matches_onnxruntime(model, *[{"x": X, "n": np.array(n)} for n in (9, 2, 0)])


def test_nested_loops_read_each_others_counters():
    model = parse("""(int64 n) => (int64[] total) <int64 zero = {0}> {
        total = Loop(n, "", zero) <body = f(int64 i, bool c, int64 a) => (bool c2, int64 a2) {
            c2 = Identity(c)
            a2 = Loop(i, "", a) <body = g(int64 j, bool d, int64 b) => (bool d2, int64 b2) {
                d2 = Identity(d)
                product = Mul(i, j)
                step = Add(product, n)
                b2 = Add(b, step)
            }>
        }>
    }""")
    assert_matches_onnxruntime(model, {"n": np.array(6)}, {"n": np.array(2)})


SCAN_BODY = """body = f(float[] s, float[] a, float[] b) => (float[] s2, float[] p, float[] q) {
    product = Mul(a, b)
    s2 = Add(s, product)
    p = Sub(s2, a)
    q = Identity(b)
}"""


def scan(attributes):
    return parse(f"""(float[2, 4] s0, float[?, ?, ?] x, float[?, ?, ?] z)
            => (float[] last, float[] ps, float[] qs) {{
        last, ps, qs = Scan(s0, x, z) <num_scan_inputs = 2, {attributes} {SCAN_BODY}>
    }}""")


@pytest.mark.parametrize(
    ("attributes", "z"),
    [
        ("", X + 1),
        ("scan_input_directions = [1, 0], scan_output_directions = [0, 1],", X + 1),
        ("scan_input_axes = [0, -1], scan_input_directions = [0, 1],", X.transpose(1, 2, 0)),
        ("scan_output_axes = [1, -1], scan_output_directions = [1, 0],", X + 1),
    ],
)
def test_scan_follows_axes_and_directions(attributes, z):
    assert_matches_onnxruntime(scan(attributes), {"s0": X[0], "x": X, "z": z.copy()})


def test_scan_of_nothing_keeps_the_state():
    assert_gives(
        parse(
            """(float[2, 4] s0, float[T, 2, 4] x) => (float[] last, float[] ps, float[] qs) {
            last, ps, qs = Scan(s0, x, x) <num_scan_inputs = 2, BODY>
        }""".replace("BODY", SCAN_BODY)
        ),
        ({"s0": X[0], "x": X[:0]}, [X[0], X[:0], X[:0]]),
    )


def test_scan_needs_sequences_of_one_length():
    with pytest.raises(relite.Error):
        relite.Model(scan("")).run({"s0": X[0], "x": X[:2], "z": X})
    assert "scan_input_directions = 2" in error_of(scan("scan_input_directions = [0, 2],"))[1]


@pytest.mark.parametrize("lengths", ['""', "lengths"])
def test_scan_in_opset_8_has_a_batch_axis(lengths):
    graph = f"""(int64[B] lengths, float[B, 4] s0, float[B, T, 4] x, float[B, T, 4] z)
            => (float[] last, float[] ps, float[] qs) {{
        last, ps, qs = Scan({lengths}, s0, x, z) <num_scan_inputs = 2, directions = [0, 1],
                                                  {SCAN_BODY.replace("float[]", "float[4]")}>
    }}"""
    inputs = {"lengths": np.array([2, 1, 2]), "s0": X[:, 0].copy(), "x": X, "z": X * X}
    assert_matches_onnxruntime(parse(graph, opset=8), inputs)


def test_unsupported_operators_in_subgraphs_and_functions_count_once():
    graph = """(float[2] x, int64 n) => (float[] y, float[] z) {
        a = example.First(x)
        b = local.F(x)
        z = local.F(a)
        y = Loop(n, "", x) <body = f(int64 i, bool c, float[] v) => (bool c, float[] w) {
            unused = example.First(v)
            odd = Relu<odd = 1>(v)
            w = Concat<axis = 0>(v, v)
        }>
    }"""
    code, message = error_of(parse(graph, functions=[function("F(a) => (b) {b = example.G(a)}")]))
    assert code == "unsupported"
    assert message.split(": ", 1)[1].split("; ") == [
        '"Relu" x1 (attribute "odd") from "ai.onnx" opset 18',
        '"example::First" x2 from "example" opset 3',
        '"example::G" x1 from "example" opset 5',
    ]


def test_functions_nest_and_pass_attributes_on():
    functions = [
        function("""Leak<slope: float = 0.5>(a) => (b) {
            b = LeakyRelu<alpha: float = @slope>(a)
        }"""),
        function("""Outer<steep, axis>(a, low) => (b, c) {
            t = local.Leak<slope: float = @steep>(a)
            b = Clip(t, low)
            c = Softmax<axis: int = @axis>(t)
        }"""),
    ]
    graph = """(float[3, 2, 4] x) => (float[] t, float[] u, float[] v) <float low = {-1}> {
        t, u = local.Outer<steep = 3.0, axis = 0>(x, low)
        v = local.Outer(x)
    }"""
    steep = np.where(X < 0, 3 * X, X)
    expected = [steep.clip(-1), np.exp(steep) / np.exp(steep).sum(0), np.where(X < 0, X / 2, X)]
    assert_gives(parse(graph, functions=functions), ({"x": X}, expected))


def test_functions_have_overloads_and_opsets_of_their_own():
    functions = [
        function("F(a) => (b) { b = ReduceMax<axes = [1]>(a) }", opset=11, overload="old"),
        function("F(a) => (b) { b = Neg(a) }"),
    ]
    graph = "(float[3, 2, 4] x) => (float[] y, float[] z) { y = local.F:old(x) z = local.F(x) }"
    assert_gives(parse(graph, functions=functions), ({"x": X}, [X.max(1, keepdims=True), -X]))


def test_a_subgraph_in_a_function_sees_its_attributes_and_absent_inputs():
    body = """F<k>(a, p, extra) => (b, has) {
        has = OptionalHasElement(extra)
        b = If(p) <then_branch = t() => (float[] u) { u = Constant<value_float: float = @k>() },
                   else_branch = e() => (float[] v) { v = OptionalGetElement(a) }>
    }"""
    graph = "(float[3, 2, 4] x, bool p) => (float[] y, bool h) { y, h = local.F<k = 2.0>(x, p) }"
    assert_gives(
        parse(graph, functions=[function(body)]),
        ({"x": X, "p": YES}, [np.array(2, np.float32), NO]),
        ({"x": X, "p": NO}, [X, NO]),
    )


def chain(length, body):
    """Functions F0 to F`length`, of which each but the last calls the next as NEXT."""
    bodies = [body.replace("NEXT", f"local.F{i + 1}") for i in range(length)] + ["b = Neg(a)"]
    return [function(f"F{i}(a) => (b) {{ {text} }}") for i, text in enumerate(bodies)]


@pytest.mark.parametrize(
    ("functions", "code", "cause"),
    [
        (chain(2, "t = NEXT(a) b = local.F0(t)"), "invalid_model", "calls itself"),
        (chain(40, "t = NEXT(a) b = NEXT(t)"), "unsupported", "too many nodes"),
        (chain(200, "b = NEXT(a)"), "unsupported", "more than 64 deep"),
        (chain(1, "b = NEXT(x)"), "invalid_model", '"x" is read before'),
        (chain(1, "b = NEXT(a, a)"), "invalid_model", "only 1 inputs"),
        (chain(0, "") * 2, "invalid_model", "a function twice"),
    ],
)
def test_bad_functions_are_refused(functions, code, cause):
    model = parse("(float[2] x) => (float[] y) { y = local.F0(x) }", functions=functions)
    assert error_of(model)[0] == code
    assert cause in error_of(model)[1]


def test_retries_in_nested_invalid_branches_are_bounded():
    body = "y0 = Concat(x)"
    for level in range(20):
        body = f"""y{level + 1} = If(p) <then_branch = t() => (float[] y{level}) {{ {body} }},
                                         else_branch = e() => (float[] x) {{}}>"""
    code, message = error_of(parse(f"(float[2] x, bool p) => (float[] y20) {{ {body} }}"))
    assert code == "invalid_model"
    assert "too long to expand" in message
