"""CUDA through the emulated plug-in, whose memory the host cannot touch."""

import ctypes
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import relite

pytestmark = pytest.mark.usefixtures("cuda")

X = np.random.default_rng(2).standard_normal((2, 3, 6, 5), np.float32)


@pytest.fixture
def model(classifier):
    return relite.Model(classifier, device="cuda")


@pytest.fixture
def check(classifier, assert_matches_onnxruntime):
    return lambda scores, x=X: assert_matches_onnxruntime(scores, classifier, {"x": x})


def test_arrays_give_arrays_and_a_repeated_shape_is_replayed(model, check, emulator):
    assert model.cpu_nodes() == model.cpu_nodes({"x": X}) == []
    replays = emulator.count("replays")
    for x in [X, -X, X[:1, :, ::-1], 2 * X, 3 * X]:
        check(model.run({"x": x})["scores"], x)
    assert emulator.count("replays") > replays


def test_device_tensors_pass_without_a_copy(model, check, emulator, foreign):
    x, target = foreign(relite.to_device(X)), relite.to_device(np.zeros((2, 4), np.float32))
    model.run({"x": x})  # Uploads the weights.
    moved = emulator.count("uploaded_bytes"), emulator.count("downloaded_bytes")
    scores = model.run({"x": x})["scores"]
    model.run({"x": x}, out={"scores": foreign(target)})
    assert (emulator.count("uploaded_bytes"), emulator.count("downloaded_bytes")) == moved
    assert x.streams == [1, 1, 1]
    assert repr(scores) == "<relite.DeviceTensor float32[2, 4] on cuda:0>"
    check(scores.numpy())
    check(target.numpy())
    check(model.run({"x": X})["scores"])


@pytest.mark.parametrize("array", [X.T, X[:0], np.float16(3), X > 0, np.arange(3, dtype=">i8")])
def test_to_device_and_back(array, foreign):
    tensor = relite.to_device(array, "cuda:1")
    assert (tensor.shape, tensor.device, tensor.__dlpack_device__()) == (
        array.shape,
        "cuda:1",
        (2, 1),
    )
    copy = relite.to_device(foreign(tensor), "cuda:1")
    assert copy.dtype == array.dtype.newbyteorder("=")
    np.testing.assert_equal(copy.numpy(), array)


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_keeps_the_memory_until_its_consumer_lets_go(emulator, max_version):
    # An older NumPy makes only the older kind of capsule, which every consumer takes.
    is_versioned = max_version and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
    name, used, deleter_offset = (
        (b"dltensor_versioned", b"used_dltensor_versioned", 16)
        if is_versioned
        else (b"dltensor", b"used_dltensor", 56)
    )
    relite.device_count("cuda")
    before = emulator.count("live_device_bytes")
    capsule = relite.to_device(X).__dlpack__(max_version=max_version)
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, name)
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(capsule), used)
    del capsule
    assert emulator.count("live_device_bytes") >= before + X.nbytes
    deleter = ctypes.c_void_p.from_address(address + deleter_offset).value
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(deleter)(address)
    assert emulator.count("live_device_bytes") == before


def test_a_device_tensor_is_never_quietly_moved(classifier):
    tensor = relite.to_device(X)
    with pytest.raises(TypeError, match=r"numpy\(\)"):
        np.asarray(tensor)
    with pytest.raises(BufferError, match="in place"):
        tensor.__dlpack__(dl_device=(1, 0))
    with pytest.raises(relite.Error, match=r"CUDA device 0.*CPU"):
        relite.Model(classifier).run({"x": tensor})
    with pytest.raises(relite.Error, match=r"CUDA device 0.*CUDA device 1"):
        relite.Model(classifier, device="cuda:1").run({"x": tensor})
    with pytest.raises(relite.Error, match="cuda"):
        relite.to_device(X, "cpu")


def test_a_run_on_a_stream_is_awaited_only_by_other_streams(model, check, emulator, new_stream):
    stream, other = new_stream(), new_stream()
    x = relite.to_device(X)
    scores = model.run({"x": x}, stream=SimpleNamespace(cuda_stream=stream))["scores"]
    for consumer in [stream, -1]:
        scores.__dlpack__(stream=consumer)
        assert emulator.pending_work(stream) > 0
    scores.__dlpack__(stream=other)
    assert emulator.pending_work(stream) == 0
    check(scores.numpy())

    model.run({"x": relite.to_device(-X)}, out={"scores": scores}, stream=stream)
    assert emulator.pending_work(stream) > 0
    check(scores.numpy(), -X)


def test_producers_are_told_the_stream(model, check, foreign, new_stream):
    stream, x = new_stream(), foreign(relite.to_device(X))
    for given in [stream, 0, None]:
        check(model.run({"x": x}, stream=given)["scores"].numpy())
    assert x.streams == [stream, 1, 1]


def test_tensors_live_while_a_stream_uses_them_and_no_longer(model, check, emulator, new_stream):
    stream = new_stream()
    model.run({"x": relite.to_device(X)}, stream=stream)
    model.synchronize()
    idle = emulator.count("live_device_bytes")
    scores = model.run({"x": relite.to_device(X)}, stream=stream)["scores"]
    one_run = emulator.count("live_device_bytes") - idle
    assert emulator.pending_work(stream) > 0 and one_run > X.nbytes
    check(scores.numpy())
    del scores
    for _ in range(40):
        model.run({"x": relite.to_device(X)}, stream=stream)
        assert emulator.count("live_device_bytes") - idle <= 16 * one_run
    model.synchronize()
    assert emulator.count("live_device_bytes") == idle


def test_an_unfinished_output_outlives_its_model(classifier, check, new_stream):
    model = relite.Model(classifier, device="cuda")
    scores = model.run({"x": relite.to_device(X)}, stream=new_stream())["scores"]
    gone = weakref.ref(model)
    del model
    assert gone() is None
    check(scores.numpy())


def test_a_garbage_cycle_can_hold_an_unfinished_run(classifier, emulator, new_stream):
    stream = new_stream()
    cycle = [relite.Model(classifier, device="cuda")]
    cycle += [cycle, cycle[0].run({"x": relite.to_device(X)}, stream=stream)]
    del cycle
    gc.collect()
    assert emulator.pending_work(stream) == 0


def test_streams_do_not_wait_for_each_other(model, check, emulator, new_stream):
    streams = [new_stream() for _ in range(12)]
    inputs = [relite.to_device(X + i) for i in range(12)]
    outputs = [model.run({"x": x}, stream=s)["scores"] for x, s in zip(inputs[:3], streams)]
    assert all(emulator.pending_work(stream) > 0 for stream in streams[:3])
    # More streams than a model keeps contexts for.
    outputs += [model.run({"x": x}, stream=s)["scores"] for x, s in zip(inputs[3:], streams[3:])]
    for i, scores in enumerate(outputs):
        check(scores.numpy(), X + i)


def test_a_failure_of_unfinished_work_spoils_its_outputs(model, check, emulator, new_stream):
    stream, x = new_stream(), relite.to_device(X)
    outputs = [model.run({"x": x}, stream=stream)["scores"] for _ in range(2)]
    emulator.fail_next(b"cudaEventSynchronize", 719)
    for scores in outputs:
        with pytest.raises(relite.Error) as raised:
            scores.numpy()
        assert raised.value.code == "device_error"
    check(model.run({"x": x}, stream=stream)["scores"].numpy())


def test_threads_share_a_model(model, check, new_stream):
    streams = [None, 0, new_stream(), new_stream()]

    def work(i):
        runs = [model.run({"x": relite.to_device(X + i)}, stream=streams[i]) for _ in range(5)]
        return [outputs["scores"].numpy() for outputs in runs]

    with ThreadPoolExecutor(4) as pool:
        for i, results in enumerate(pool.map(work, range(4))):
            for scores in results:
                check(scores, X + i)


def test_a_cpu_node_is_listed_and_warned_of_once(partly_on_cpu, assert_matches_onnxruntime, capfd):
    model = relite.Model(partly_on_cpu, device="cuda")
    (node,) = model.cpu_nodes()
    assert (node.name, node.operator) == ("wide", "Softmax") and node.reason
    assert model.cpu_nodes(outputs=["squashed"]) == relite.Model(partly_on_cpu).cpu_nodes() == []
    for batch in [1, 2, 2]:
        x = X.reshape(-1, 6)[:batch]
        assert_matches_onnxruntime(model.run({"x": x})["y"], partly_on_cpu, {"x": x})
    assert capfd.readouterr().err.count("on the CPU") == 1


def test_operators_run_on_arrays_and_device_tensors():
    a, b = X.reshape(6, 30), X.reshape(30, 6)
    (y,) = relite.ops.run("MatMul", a, b, device="cuda")
    np.testing.assert_allclose(y, a @ b, atol=1e-5)
    (y,) = relite.ops.run("MatMul", relite.to_device(a), b, device="cuda")
    np.testing.assert_allclose(y.numpy(), a @ b, atol=1e-5)


def test_reduced_precision_needs_asking():
    def offered(precision):
        x = np.ones((1, 32, 16, 16), np.float32)
        weights = np.ones((32, 32, 3, 3), np.float32)
        listed = relite.ops.algorithms("Conv", x, weights, device="cuda", precision=precision)
        return {word for each in listed if not each.declined for word in each.attributes}

    assert not offered("f32") & {"tf32_arithmetic", "f16_arithmetic"}
    assert "tf32_arithmetic" in offered("tf32") and "f16_arithmetic" not in offered("tf32")
    assert offered("f16") >= offered("tf32")


def test_a_wrong_device_id_is_an_error(classifier):
    assert (relite.device_count("cpu"), relite.device_count("cuda")) == (1, 2)
    with pytest.raises(relite.Error, match="7") as raised:
        relite.Model(classifier, device="cuda:7")
    assert raised.value.code == "device_error"
    with pytest.raises(relite.Error, match="tpu"):
        relite.device_count("tpu")


def test_running_out_of_device_memory_leaves_the_model_usable(model, check, emulator):
    emulator.set_memory_limit(0)
    try:
        with pytest.raises(relite.Error) as raised:
            model.run({"x": X})
    finally:
        emulator.set_memory_limit(-1)
    assert raised.value.code == "out_of_memory"
    check(model.run({"x": X})["scores"])
