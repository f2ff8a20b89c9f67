"""ONNX's operators that index, search, slide a window or resample, beyond the node tests."""

import itertools

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import pytest
import relite

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
AUTO_PADS = ["VALID", "SAME_UPPER", "SAME_LOWER"]


def ints(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def extremes(rng, dtype, *shape):
    """Values over the type's whole range, which a detour through another type would change."""
    if dtype in INTEGERS:
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return rng.random(shape) < 0.5 if dtype == "bool" else rng.standard_normal(shape).astype(dtype)


class Case:
    """A graph whose arrays are fed at run time, apart from those named in `weights`."""

    def __init__(self, nodes, arrays, opset=22, weights=(), free=False):
        self.feeds = {name: array for name, array in arrays.items() if name not in weights}
        ports = [
            onnx.helper.make_tensor_value_info(
                name,
                onnx.helper.np_dtype_to_tensor_dtype(array.dtype),
                [None] * array.ndim if free else array.shape,
            )
            for name, array in self.feeds.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in nodes[-1].output]
        constants = [onnx.numpy_helper.from_array(arrays[name], name) for name in weights]
        self.model = onnx.helper.make_model(
            onnx.helper.make_graph(nodes, "case", ports, outputs, constants),
            ir_version=10,
            opset_imports=[onnx.helper.make_opsetid("", opset)],
        )

    def run(self, reference=False):
        model = relite.Model(self.model.SerializeToString(), threads=1, reference=reference)
        return list(model.run(self.feeds).values())

    def gives(self, *expected, exact=False):
        for reference in (True, False):
            for actual, wanted in zip(self.run(reference), expected, strict=True):
                note = f"{reference=} {onnx.printer.to_text(self.model.graph.node[0])}"
                if exact or wanted.dtype.kind != "f":
                    np.testing.assert_array_equal(actual, wanted, note, strict=True)
                    continue
                atol = 2e-5 * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
                np.testing.assert_allclose(actual, wanted, 0, atol, err_msg=note, strict=True)

    def matches_onnxruntime(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)
        self.gives(*session.run(None, self.feeds))

    def matches_onnx_reference(self):
        self.gives(*onnx.reference.ReferenceEvaluator(self.model).run(None, self.feeds))

    def fails(self, cause):
        for reference in (True, False):
            with pytest.raises(relite.Error, match=cause):
                self.run(reference)


def op(name, *inputs, opset=22, outputs=1, constant=False, **attributes):
    """One node, of free extents or else with all inputs but the first as weights."""
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    node = onnx.helper.make_node(name, names, [f"y{i}" for i in range(outputs)], **attributes)
    arrays = {name: array for name, array in zip(names, inputs, strict=True) if name}
    return Case([node], arrays, opset, list(arrays)[1:] if constant else (), free=not constant)


@pytest.mark.parametrize("dtype", DTYPES)
def test_moving_elements_keeps_every_type_exact(dtype, rng):
    x = extremes(rng, dtype, 2, 4, 3)
    fill = extremes(rng, dtype, 1)
    padded = np.full((2, 7, 3), fill[0])
    padded[:, 1:5] = x
    op("Pad", x, ints(1, 2), fill, ints(-2)).gives(padded, exact=True)
    op("Tile", x, ints(2, 1, 3)).gives(np.tile(x, (2, 1, 3)), exact=True)

    indices = np.int32([-1, 0, -3])[:, None] + np.zeros((2, 1, 3), np.int32)
    taken = np.take_along_axis(x, indices, 1)
    op("GatherElements", x, indices, axis=-2).gives(taken, exact=True)
    op("GatherND", x, ints([-1, -4], [0, 2])).gives(x[[-1, 0], [-4, 2]], exact=True)
    scattered = x.copy()
    np.put_along_axis(scattered, indices, x[:, :3], 1)
    op("ScatterElements", x, indices, x[:, :3].copy(), axis=1).gives(scattered, exact=True)
    op("ScatterND", x, ints([-1], [-2]), x).gives(x[::-1], exact=True)
    op("Compress", x, np.array([False, True, True]), axis=1).gives(x[:, 1:3], exact=True)
    op("NonZero", x).gives(np.array(np.nonzero(x)))
    op("Unique", x).gives(np.unique(x), exact=True)
    op("TopK", x, ints(2), axis=1).gives(np.sort(x, 1)[:, :1:-1], exact=True)
    op("Resize", x, None, floats(1, 2, 1)).gives(x.repeat(2, 1), exact=True)


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad_removes_before_it_adds(mode, rng):
    x = normal(rng, 1, 4, 5)
    expected = np.pad(x[:, 1:, :3], [(2, 1), (0, 7), (8, 0)], mode)
    for constant in (False, True):
        op("Pad", x, ints(2, -1, 8, 1, 7, -2), mode=mode, constant=constant).gives(expected)


def test_rank_0_and_empty_tensors():
    scalar, empty, x = np.array(3, np.float32), np.zeros((0, 3), np.float32), floats([1, 2, 3])
    op("Pad", scalar, ints()).gives(scalar)
    op("Pad", empty, ints(1, 0, 1, 0), scalar).gives(np.full((2, 3), scalar))
    op("Pad", x, ints(0, -4, 0, 2)).gives(floats([0]))
    op("Tile", scalar, ints()).gives(scalar)
    op("Tile", x, ints(0, 1)).gives(empty)
    op("GatherND", x, ints(0, -1)).gives(scalar)
    op("GatherND", x, np.zeros((0, 1), np.int64)).gives(empty)
    op("ScatterND", x, np.zeros((0, 1), np.int64), empty).gives(x)
    op("TopK", x, ints(0), axis=0, outputs=2).gives(empty, empty.astype(np.int64))
    op("NonZero", scalar).gives(np.zeros((0, 1), np.int64))
    op("NonZero", empty).gives(np.zeros((2, 0), np.int64))
    op("NonZero", 0 * x).gives(np.zeros((2, 0), np.int64))
    op("Compress", x, np.array([False]), axis=0).gives(empty)
    op("Unique", empty, outputs=4).gives(floats(), ints(), ints(), ints())
    op("Unique", scalar).gives(floats(3))
    none_kept = np.zeros((0, 3), np.int64)
    boxes, scores = np.ones((1, 2, 4), np.float32), np.ones((1, 1, 2), np.float32)
    op("NonMaxSuppression", boxes, scores).gives(none_kept)
    op("NonMaxSuppression", boxes[:, :0], scores[..., :0], ints(5)).gives(none_kept)
    op("RoiAlign", boxes[None], boxes[0, :0], ints()).gives(np.zeros((0, 1, 1, 1), np.float32))


def test_older_opsets(rng):
    x = normal(rng, 2, 8, 4, 6)
    regions, images = floats([0, 1, 4, 3], [2, 2, 2.2, 2.1]), ints(1, 0)
    for case in [
        op("Pad", x, opset=7, pads=[0, 0, 1, -1, 0, 0, 2, 3], value=1.5),
        op("Pad", x, opset=10, pads=[0, 0, 1, 2, 0, 0, 2, 3], mode="reflect"),
        op("TopK", x, opset=9, outputs=2, k=3, axis=1),
        op("Scatter", x[0, 0], ints([3, 0]), floats([7, 8]), opset=9),
        op("DepthToSpace", x, opset=7, blocksize=2),
        op("DepthToSpace", x, opset=11, blocksize=2, mode="CRD"),
        op("SpaceToDepth", x, opset=7, blocksize=2),
        op("Upsample", x, opset=7, scales=[1.0, 1.0, 2.0, 1.5]),
        op("Upsample", x, floats(1, 1, 2.5, 1.2), opset=9, mode="linear"),
        op("Resize", x, floats(1, 1, 0.6, 1.2), opset=10),
        op("Resize", x, floats(1, 1, 0.6, 1.7), opset=10, mode="linear"),
        op("RoiAlign", x, regions, images, opset=10, output_height=2),
        op("GridSample", x, normal(rng, 2, 3, 3, 2), opset=16, mode="bicubic"),
    ]:
        case.matches_onnxruntime()


X = np.ones((1, 1, 2, 3), np.float32)
ROW = floats(1, 2, 3)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (op("GatherElements", ROW, ints(3)), "index 3 is out of range"),
        (op("GatherElements", X[0, 0], np.zeros((1, 4), np.int64)), "do not suit"),
        (op("GatherND", ROW, ints([-4])), "index -4 is out of range"),
        (op("GatherND", ROW, ints([0, 0])), "do not suit"),
        (op("ScatterElements", ROW, ints(2**32), floats(1)), "out of range"),
        (op("ScatterND", ROW, ints([3]), floats(1)), "out of range"),
        (op("ScatterND", ROW, ints([0]), ROW), "expected updates"),
        (op("ScatterND", ROW, ints([0]), floats(1), reduction="mean"), 'reduction = "mean"'),
        (op("TensorScatter", X, X, ints(1), opset=24), "out of range"),
        (op("ReverseSequence", X, ints(2)), "out of range"),
        (op("Compress", ROW, np.ones(4, bool)), "out of range"),
        (op("TopK", ROW, ints(4)), "cannot take 4"),
        (op("Pad", ROW, ints(-2, -2)), "remove more"),
        (op("Pad", ROW, ints(-3, 1), mode="edge"), "keeps no element"),
        (op("Pad", ROW, ints(2**63 - 1, 1)), "overflows"),
        (op("Pad", ROW, ints(1, 1), mode="symmetric"), 'mode = "symmetric"'),
        (op("Tile", ROW, ints(-1)), "cannot repeat"),
        (op("SpaceToDepth", X, blocksize=2), "does not divide"),
        (op("MaxUnpool", X, np.full(X.shape, 6), kernel_shape=[1, 1]), "out of range"),
        (op("Col2Im", X[0], ints(3, 3), ints(1, 2)), "expected 6 windows"),
        (op("RoiAlign", X, floats([0, 0, 1, 1]), ints(1)), "batch index 1"),
        (op("RoiAlign", X, floats([0, 0, np.inf, 1]), ints(0)), "cannot pool a region"),
        (op("MaxRoiPool", X, floats([-1, 0, 0, 1, 1]), pooled_shape=[1, 1]), "batch index -1"),
        (op("DeformConv", X, X, X), "expected offsets"),
        (op("GridSample", X, X, mode="bilinear"), 'mode = "bilinear"'),
        (op("Resize", ROW, None, floats(2), nearest_mode="ceil_if_shrinking"), "nearest_mode"),
    ],
)
def test_bad_operands_are_errors(case, cause):
    case.fails(cause)


@pytest.mark.parametrize("reduction", ["add", "mul", "max", "min"])
def test_scatters_combine_repeated_indices(reduction, rng):
    x, updates = (rng.integers(-(2**40), 2**40, (rows, 2)) for rows in (3, 4))
    rows = ints(0, -3, 2, -1)
    expected = x.copy()
    ufunc = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}[reduction]
    ufunc.at(expected, rows, updates)
    op("ScatterND", x, rows[:, None], updates, reduction=reduction).gives(expected)
    indices = rows[:, None].repeat(2, 1)
    op("ScatterElements", x, indices, updates, reduction=reduction).gives(expected)


def test_indexing_reads_a_strided_input(rng):
    arrays = {"x": normal(rng, 4, 3, 4, 2), "rows": ints([[2]], [[-1]]), "lengths": ints(0, 3)}
    arrays |= {"amounts": ints(0, 1, 0, 2, 1, 0, 0, -1), "k": ints(2)}
    for name, operands, attributes in [
        ("GatherND", ["rows"], {"batch_dims": 1}),
        ("ReverseSequence", ["lengths"], {"batch_axis": 0, "time_axis": 1}),
        ("Pad", ["amounts"], {}),
        ("DepthToSpace", [], {"blocksize": 2}),
    ]:
        nodes = [
            onnx.helper.make_node("Transpose", ["x"], ["view"]),
            onnx.helper.make_node(name, ["view", *operands], ["y"], **attributes),
        ]
        Case(nodes, {key: arrays[key] for key in ["x", *operands]}).matches_onnxruntime()


def test_searches_order_nan_last_and_ties_by_position():
    x = floats(1, np.nan, -0.0, -np.inf, 1, 0)
    op("TopK", x, ints(3), outputs=2).gives(x[[1, 0, 4]], ints(1, 0, 4))
    op("TopK", x, ints(3), outputs=2, largest=0).gives(x[[3, 2, 5]], ints(3, 2, 5))
    groups = ints(0, 1, 2, 3), ints(0, 1, 2, 3, 0, 2), ints(2, 1, 2, 1)
    op("Unique", x, outputs=4, sorted=0).gives(x[:4], *groups)


def test_unique_along_an_axis(rng):
    x = rng.integers(0, 2, (2, 20, 2))
    for ascending in (0, 1):
        op("Unique", x, outputs=4, axis=-2, sorted=ascending).matches_onnxruntime()


@pytest.mark.parametrize("centered", [0, 1])
def test_non_max_suppression_of_many_boxes(centered, rng):
    boxes, scores = rng.random((2, 60, 4), np.float32), rng.random((2, 3, 60), np.float32)
    for limit, least in [(2**63 - 1, floats(0.3)), (4, None)]:
        inputs = boxes, scores, ints(limit), floats(0.25), least
        op("NonMaxSuppression", *inputs, center_point_box=centered).matches_onnxruntime()


def pooled_row(x, mode, size, stride, dilation, pads, ceil_mode):
    """Pools the last axis by the definition. `pads` is a pair or a value of auto_pad."""
    extent, span = x.shape[-1], (size - 1) * dilation + 1
    if pads in ("SAME_UPPER", "SAME_LOWER"):
        count = -(-extent // stride)
        total = max((count - 1) * stride + span - extent, 0)
        before = total // 2 if pads == "SAME_UPPER" else total - total // 2
        after = total - before
    else:
        before, after = (0, 0) if pads == "VALID" else pads
        count = (extent + before + after - span + ceil_mode * (stride - 1)) // stride + 1
        count -= (count - 1) * stride - before >= extent
    results = []
    for start in range(-before, count * stride - before, stride):
        taps = range(start, start + span, dilation)
        inside = x[..., [tap for tap in taps if 0 <= tap < extent]]
        divisor = (
            sum(tap < extent + after for tap in taps) if mode == "padded" else inside.shape[-1]
        )
        results.append(inside.max(-1) if mode == "max" else inside.sum(-1) / np.float32(divisor))
    return np.stack(results, -1)


@pytest.mark.parametrize("mode", ["max", "mean", "padded"])
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_pooling_in_every_form(mode, rank, rng):
    # Negative, so that padding which took part in a maximum would win.
    x = normal(rng, 1, 5, *(8, 7, 6)[:rank]) - 5
    windows = [(3, 2, 1), (2, 3, 1), (3, 3, 2)]
    for pads, ceil_mode, (size, stride, dilation) in itertools.product(
        [(1, 1), (0, 1), *AUTO_PADS], [0, 1], windows
    ):
        expected = x
        for axis in range(2, x.ndim):
            row = expected.swapaxes(axis, -1)
            row = pooled_row(row, mode, size, stride, dilation, pads, ceil_mode)
            expected = row.swapaxes(axis, -1)
        form = {"auto_pad": pads} if pads in AUTO_PADS else {"pads": np.repeat(pads, rank).tolist()}
        form |= {"kernel_shape": [size] * rank, "strides": [stride] * rank}
        form |= {"dilations": [dilation] * rank, "ceil_mode": ceil_mode}
        if mode != "max":
            form["count_include_pad"] = int(mode == "padded")
        op("MaxPool" if mode == "max" else "AveragePool", x, **form).gives(expected)


def test_ceil_mode_overhang_is_not_counted():
    x = np.ones((1, 1, 4), np.float32)
    form = {"kernel_shape": [3], "strides": [2], "ceil_mode": 1, "count_include_pad": 1}
    op("AveragePool", x, pads=[1, 1], **form).gives(floats([[2 / 3, 1, 1 / 2]]))
    op("AveragePool", x, auto_pad="VALID", **form).matches_onnxruntime()


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_indices_and_norms_of_windows(rank, rng):
    x = rng.integers(-3, 3, (2, 3, *(6, 5, 4)[:rank])).astype(np.float32)  # With many ties.
    form = {"kernel_shape": [3] * rank, "strides": [2] * rank, "pads": [1] * 2 * rank}
    for order in (0, 1):
        op("MaxPool", x, outputs=2, storage_order=order, ceil_mode=1, **form).matches_onnxruntime()
    op("LpPool", x, p=3, ceil_mode=1, **form).matches_onnxruntime()
    op("GlobalLpPool", x, p=1).gives(np.abs(x).sum(tuple(range(2, x.ndim)), keepdims=True))
    indices = rng.permutation(x.size).reshape(x.shape)
    op("MaxUnpool", x, indices, **form).matches_onnxruntime()


def test_a_float16_norm_does_not_overflow():
    x = np.full((1, 1, 2, 2), 1000, np.float16)
    op("GlobalLpPool", x).gives(np.float16([[[[2000]]]]), exact=True)


def test_col2im_with_channels(rng):
    form = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 1]}
    op("Col2Im", normal(rng, 2, 18, 9), ints(5, 6), ints(2, 3), **form).matches_onnxruntime()


def padded_as(auto_pad, totals):
    """The explicit pads that split each total as `auto_pad` does."""
    small, large = [total // 2 for total in totals], [total - total // 2 for total in totals]
    return {"SAME_UPPER": small + large, "SAME_LOWER": large + small}.get(
        auto_pad, [0] * 2 * len(totals)
    )


@pytest.mark.parametrize("auto_pad", AUTO_PADS)
@pytest.mark.parametrize("rank", [1, 2, 3])
def test_auto_pad_with_dilated_and_transposed_convolution(auto_pad, rank, rng):
    extents = (9, 8, 7)[:rank]
    x, bias = normal(rng, 2, 4, *extents), normal(rng, 6)
    for size, stride, dilation in [(3, 2, 2), (2, 1, 3), (4, 3, 1)]:
        form = {"strides": [stride] * rank, "dilations": [dilation] * rank, "group": 2}
        span = (size - 1) * dilation + 1
        same = [max(span - 1 - (extent - 1) % stride, 0) for extent in extents]
        for name, channels, totals in [
            ("Conv", (6, 2), same),
            ("ConvTranspose", (4, 3), [span - stride] * rank),
        ]:
            inputs = x, normal(rng, *channels, *[size] * rank), bias
            # ONNX Runtime refuses auto_pad with dilation, so it gets the pads that are meant.
            explicit = op(name, *inputs, pads=padded_as(auto_pad, totals), constant=True, **form)
            explicit.matches_onnxruntime()
            op(name, *inputs, auto_pad=auto_pad, constant=True, **form).gives(*explicit.run())


@pytest.mark.parametrize("channels", [1, 7, 17, 67])
@pytest.mark.parametrize("image", [(1, 1), (5, 13), (14, 9)])
def test_tuned_kernels_at_their_edges(channels, image, rng):
    node = onnx.helper.make_node
    nodes = [
        node("Conv", ["x", "dense", "bias"], ["a"], pads=[1, 1, 1, 1]),
        node("Relu", ["a"], ["b"]),
        node("Conv", ["b", "deep"], ["c"], group=channels, dilations=[2, 3], pads=[2, 1, 2, 5]),
        node("Concat", ["c", "b", "c"], ["d"], axis=1),
        node("AveragePool", ["d"], ["e"], kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        node("Conv", ["e", "point"], ["f"]),
        node("Add", ["f", "c"], ["g"]),
        node("Conv", ["g", "deep"], ["h"], group=channels, strides=[2, 2], auto_pad="SAME_LOWER"),
        node("Concat", ["h", "h"], ["y"], axis=-1),
    ]
    weights = {
        "dense": normal(rng, channels, channels + 2, 3, 3),
        "bias": normal(rng, channels),
        "deep": normal(rng, channels, 1, 3, 3),
        "point": normal(rng, channels, 3 * channels, 1, 1),
    }
    arrays = {"x": normal(rng, 2, channels + 2, *image), **weights}
    Case(nodes, arrays, weights=weights).matches_onnxruntime()


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize(
    "coordinates", ["half_pixel", "half_pixel_symmetric", "asymmetric", "align_corners"]
)
def test_resize_by_scales_and_by_sizes(mode, coordinates, rng):
    x = normal(rng, 1, 2, 7, 9)
    form = {"mode": mode, "coordinate_transformation_mode": coordinates}
    # Each pair gives one shape, but samples at other positions.
    for scales, sizes in [((0.625, 1.4375), (4, 12)), ((0.1875, 0.4375), (1, 3))]:
        for antialias in (0,) if mode == "nearest" else (0, 1):
            form |= {"antialias": antialias, "exclude_outside": int(antialias and sizes[0] > 1)}
            op("Resize", x, None, floats(1, 1, *scales), **form).matches_onnx_reference()
            op("Resize", x, None, None, ints(1, 2, *sizes), **form).matches_onnx_reference()


@pytest.mark.parametrize("producer", ["pytorch", "onnx.quantize", "onnxruntime.transformers"])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_resize_aligns_corners_as_the_producer_does(producer, mode, rng):
    x = normal(rng, 1, 2, 7, 9)
    form = {"mode": mode, "coordinate_transformation_mode": "align_corners"}
    for scales in [(0.5, 1.5), (0.25, 1.0625)]:
        case = op("Resize", x, None, floats(1, 1, *scales), **form)
        case.model.producer_name = producer
        case.matches_onnxruntime()


def test_resize_needs_a_value_for_each_axis(rng):
    x = normal(rng, 1, 2, 3, 3)
    op("Resize", x, None, None, ints(6, 6), constant=True).fails("for each axis")
    op("Upsample", x, floats(2, 2), opset=9, constant=True).fails("for each axis")


def test_resize_forms_of_other_frameworks(rng):
    x = normal(rng, 1, 2, 10, 10)
    for coordinates, form in [
        ("pytorch_half_pixel", {"mode": "cubic"}),
        ("tf_half_pixel_for_nn", {"nearest_mode": "floor"}),
    ]:
        form["coordinate_transformation_mode"] = coordinates
        op(
            "Resize", x, floats(), floats(), ints(1, 2, 1, 13), opset=11, constant=True, **form
        ).matches_onnxruntime()
    form = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    op("Resize", x, None, floats(1, 1, 0.7, 1.2), **form).matches_onnxruntime()


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_crops(mode, rng):
    x = normal(rng, 5, 6)
    form = {"mode": mode, "coordinate_transformation_mode": "tf_crop_and_resize"}
    for sizes in [(5, 6), (1, 9)]:
        inputs = x, floats(-0.25, 0.875, 0.75, 0.125), None, ints(*sizes)
        op("Resize", *inputs, extrapolation_value=9.0, **form).matches_onnx_reference()
    inputs = x, floats(-1, 0, 1, 1), None, ints(2, 9)
    (y,) = op("Resize", *inputs, extrapolation_value=np.inf, **form).run()
    assert np.isposinf(y[0]).all()
    assert np.isfinite(y[1]).all()


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32"])
def test_resize_rounds_and_saturates_integers(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.min, limits.max, limits.max, 2, 3, 4], dtype)
    for mode in ("linear", "cubic"):
        form = {"mode": mode, "coordinate_transformation_mode": "asymmetric"}
        op("Resize", x, None, floats(2), **form).matches_onnx_reference()


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align", [0, 1])
def test_grid_sample_inside_and_far_outside(padding, align, rng):
    form = {"padding_mode": padding, "align_corners": align}
    x, grid = normal(rng, 2, 3, 4, 5), 2 * normal(rng, 2, 6, 7, 2)
    for mode in ("nearest", "linear", "cubic"):
        op("GridSample", x, grid, mode=mode, **form).matches_onnxruntime()
    for rank in (1, 3, 4):
        x, grid = normal(rng, 1, 1, *[3] * rank), normal(rng, 1, *[2] * rank, rank)
        op("GridSample", x, grid, **form).matches_onnx_reference()
    wild = floats(np.nan, np.inf, -np.inf, 1e30).reshape(1, 1, 2, 2)
    assert np.isfinite(op("GridSample", X, wild, mode="cubic", **form).run()).all()


def test_regions_that_leave_the_image(rng):
    x = normal(rng, 2, 3, 9, 11)
    corners = rng.uniform(-8, 20, (12, 2))
    regions = np.hstack([corners, corners + rng.uniform(0, 15, (12, 2))]).astype(np.float32)
    images = rng.integers(0, 2, 12)
    form = {"opset": 16, "output_height": 2, "output_width": 3, "spatial_scale": 0.5}
    for mode, samples in itertools.product(["avg", "max"], [0, 2]):
        op(
            "RoiAlign", x, regions, images, mode=mode, sampling_ratio=samples, **form
        ).matches_onnxruntime()
    rows = np.hstack([images[:, None], regions]).astype(np.float32)
    op(
        "MaxRoiPool", x, rows, opset=21, pooled_shape=[2, 3], spatial_scale=0.5
    ).matches_onnxruntime()


def test_deform_conv(rng):
    form = {
        "group": 2,
        "offset_group": 3,
        "strides": [2, 1],
        "dilations": [1, 2],
        "pads": [1, 0, 1, 1],
    }
    x, weights, bias = normal(rng, 2, 6, 5, 6), normal(rng, 4, 3, 3, 2), normal(rng, 4)
    offsets, mask = normal(rng, 2, 36, 3, 5), normal(rng, 2, 18, 3, 5)
    op("DeformConv", x, weights, offsets, bias, mask, **form).matches_onnxruntime()
    # Offsets of one whole pixel along the first axis crop the input.
    x, weights = normal(rng, 1, 2, 4, 3, 3), normal(rng, 2, 2, 1, 2, 2)
    offsets = np.zeros((1, 12, 4, 2, 2), np.float32)
    offsets[:, ::3] = 1
    shifted = np.concatenate([x[:, :, 1:], 0 * x[:, :, :1]], 2)
    op("DeformConv", x, weights, offsets).gives(*op("Conv", shifted, weights).run())
