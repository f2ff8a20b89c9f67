"""Scenarios for LiteNetwork and LiteGlobal. The models are in the current folder."""

from __future__ import annotations

import contextlib
import ctypes
import io
import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import megenginelite as lite
import numpy as np

from client_check.observing import Observations, address, attempt, counting, describe

Strategy = lite.LiteAlgoSelectStrategy
IMAGES = np.random.default_rng(0).random((3, 1, 28, 28), np.float32)


def _config(**options: int) -> Any:
    config = lite.LiteConfig()
    for name, value in options.items():
        setattr(config.options, name, value)
    return config


def _load(model: str = "digits", config: Any = None, ports: Any = None) -> Any:
    network = lite.LiteNetwork(config, ports)
    network.load(f"{model}.mge")
    return network


def _run(network: Any, **inputs: Any) -> Any:
    for name, array in inputs.items():
        network.get_io_tensor(name).set_data_by_copy(array)
    network.forward()
    network.wait()
    return [describe(network.get_io_tensor(name)) for name in network.get_all_output_name()]


def _classify(network: Any, batch: int = 1) -> Any:
    return _run(network, image=IMAGES[:batch])


def _names(network: Any) -> list[Any]:
    inputs, outputs = network.get_all_input_name() or [], network.get_all_output_name() or []
    indexed = [attempt(network.get_input_name, i) for i in range(len(inputs) + 1)]
    return [inputs, outputs, indexed, [attempt(network.get_output_name, i) for i in range(3)]]


def naming() -> Observations:
    for model in ("digits", "pair", "integers", "prefix", "many3", "many6", "many14", "many30"):
        network = _load(model)
        yield model, _names(network)
        names = network.get_all_input_name() + network.get_all_output_name()
        yield f"{model} layouts", [describe(network.get_io_tensor(name).layout) for name in names]
        info = lite.get_model_io_info(f"{model}.mge")
        yield f"{model} info", describe([info.inputs, info.outputs])
    ports = lite.LiteNetworkIO([["absent"], ["data", False]], [["absent"], ["product"]])
    network = lite.LiteNetwork(io=ports)
    yield "before the load", _names(network)
    network.load("pair.mge")
    yield "configured", _names(network)
    for phase in lite.LiteTensorPhase:
        for name in ("data", "product", "absent"):
            found = attempt(lambda *key: network.get_io_tensor(*key).nbytes, name, phase)
            yield f"{name} as {phase.name}", found
    tensor = network.get_io_tensor("data")
    yield "place", [tensor.device_type, tensor.is_pinned_host]


def running() -> Observations:
    network = _load()
    for batch in (1, 3, 2):
        yield f"batch {batch}", _classify(network, batch)
    yield "wrong shape", attempt(lambda: _run(_load(), image=counting(1, 2, 28, 28)))
    yield "wrong type", attempt(lambda: _run(_load(), image=IMAGES.astype("int32")))
    integers = {"pixels": counting(2, 3, dtype="uint8"), "shift": -counting(2, 3, dtype="int32")}
    yield "integers", _run(_load("integers"), **integers)
    network = _load("prefix")
    for shift in (1, 0, 2):
        yield f"data-dependent {shift}", _run(network, x=counting(1, 4) - shift)


def borrowing() -> Observations:
    for option in ("const_shape", "force_output_use_user_specified_memory"):
        network = _load("pair", _config(**{option: 1}))
        arrays = {name: counting(1, 4) for name in ("data", "other", "difference", "product")}
        for name, array in arrays.items():
            network.get_io_tensor(name).set_data_by_share(array)
        arrays["data"] += 3
        _run(network)
        yield option, describe(list(arrays.values()))
    network = _load()
    _classify(network, 3)
    output = network.get_io_tensor("probabilities")
    first = address(output)
    _classify(network, 1)
    yield "an output that shrinks stays", address(output) == first
    network = _load("pair")
    _run(network, data=counting(1, 4), other=counting(1, 4) + 1)
    network.get_io_tensor("data").share_memory_with(network.get_io_tensor("product"))
    # On MegEngine the other output depends on whether this one is written first.
    yield "fed back", _run(network)[1]


def configuring() -> Observations:
    layout = lite.LiteLayout([2, 1, 28, 28])
    network = _load(ports=lite.LiteNetworkIO([lite.LiteIO("image", layout=layout)]))
    yield "input layout", describe(network.get_io_tensor("image").layout)
    yield "output layout", describe(network.get_io_tensor("probabilities").layout)
    yield "result", _classify(network, 2)

    only_shape = lite.LiteIO("probabilities", io_type=lite.LiteIOType.LITE_IO_SHAPE)
    network = _load(ports=lite.LiteNetworkIO(outputs=[only_shape]))
    network.get_io_tensor("probabilities").fill_zero()
    yield "shape only", _classify(network)

    config = lite.LiteConfig()
    config.discrete_input_name = b"image"
    network = _load(config=config, ports=lite.LiteNetworkIO([lite.LiteIO("image", layout=layout)]))
    for index in range(2):
        item = network.get_discrete_tensor("image", index)
        yield f"discrete item {index}", describe(item.layout)
        item.set_data_by_copy(IMAGES[index : index + 1])
    yield "discrete result", _run(network)
    yield "discrete item 2", attempt(network.get_discrete_tensor, "image", 2)

    hints = ["weight_preprocess", "fuse_preprocess", "force_dynamic_alloc", "enable_nchw44"]
    for option in [*hints, "force_output_dynamic_alloc", "comp_node_seq_record_level"]:
        yield option, _classify(_load(config=_config(**{option: 1})))
    both = _config(force_output_dynamic_alloc=1, force_output_use_user_specified_memory=1)
    yield "both output options", attempt(_load, "digits", both)
    network = _load(config=_config(fake_next_exec=1, var_sanity_check_first_run=0))
    network.get_io_tensor("probabilities").fill_zero()
    yield "fake run", [_classify(network), _classify(network)]


def settings() -> Observations:
    def state(network: Any) -> list[Any]:
        return [network.device_id, network.threads_number, network.is_cpu_inplace_mode()]

    changes: dict[str, Callable[[Any], None]] = {
        "device": lambda network: setattr(network, "device_id", 2),
        "stream": lambda network: setattr(network, "stream_id", 1),
        "threads": lambda network: setattr(network, "threads_number", 2),
        "inplace": lambda network: network.enable_cpu_inplace_mode(),
        "tensorrt": lambda network: network.use_tensorrt(),
    }
    for name, change in changes.items():
        network = lite.LiteNetwork()
        change(network)
        yield f"{name} before", [state(network), network.stream_id]
        network.load("digits.mge")
        yield name, [state(network), _classify(network)]
        yield f"{name} after", attempt(change, network)
    network = lite.LiteNetwork()
    yield "too early", [attempt(network.forward), attempt(network.get_io_tensor, "image")]
    yield "extra config", attempt(network.extra_configure, lite.LiteExtraConfig(True))

    policies = {
        "profile": (Strategy.LITE_ALGO_PROFILE | Strategy.LITE_ALGO_REPRODUCIBLE,),
        "equal items": (Strategy.LITE_ALGO_HEURISTIC, 1, True),
    }
    for name, policy in policies.items():
        network = _load()
        network.set_network_algo_policy(*policy)
        yield name, _classify(network, 2)
    network = _load()
    network.set_network_algo_workspace_limit(1 << 20)
    yield "workspace limit", _classify(network)


def sharing_networks() -> Observations:
    first, second, third = _load(), lite.LiteNetwork(), lite.LiteNetwork()
    second.share_weights_with(first)
    third.share_runtime_memroy(first)
    third.load("digits.mge")
    yield "results", [_classify(first), _classify(second, 2), _classify(third, 3)]
    del first
    yield "without the source", _classify(second)
    yield "from a sharer", attempt(lite.LiteNetwork().share_weights_with, second)
    yield (
        "from an empty network",
        attempt(lite.LiteNetwork().share_weights_with, lite.LiteNetwork()),
    )
    yield "second load", attempt(_load().load, "pair.mge")


def callbacks() -> Observations:
    seen: list[Any] = []

    def record(ports: dict[Any, Any]) -> int:
        seen.append(sorted(describe([port, tensor]) for port, tensor in ports.items()))
        return 0

    # The package keeps only its newest callback alive, so each network has one.
    for setter in ("set_start_callback", "set_finish_callback"):
        network = _load("pair")
        getattr(network, setter)(record)
        _run(network, data=counting(1, 4), other=counting(1, 4) + 1)
        yield setter, list(seen)
        seen.clear()

    done = threading.Event()

    def on_done() -> int:
        seen.append([threading.current_thread() is threading.main_thread(), describe(output)])
        done.set()
        return 0

    network = _load(config=_config(var_sanity_check_first_run=0))
    output = network.get_io_tensor("probabilities")
    network.async_with_callback(on_done)
    network.get_io_tensor("image").set_data_by_copy(IMAGES[:1])
    network.forward()
    yield "async", [done.wait(60), seen]


def files() -> Observations:
    network = _load()
    network.enable_profile_performance("profile.json")
    _classify(network)
    profile = json.loads(Path("profile.json").read_text())
    yield "profile", [sorted(profile["graph_exec"]), sorted(profile["profiler"])]
    network = _load()
    network.io_txt_dump("dump.txt")
    _classify(network)
    del network
    yield "text dump", "produced: name=probabilities" in Path("dump.txt").read_text()
    Path("values").mkdir()
    network = _load()
    network.io_bin_dump("values")
    _classify(network)
    scores = network.get_io_tensor("probabilities").to_numpy().tobytes()
    found = [path.read_bytes() for path in Path("values").iterdir()]
    yield "binary dump", {data[4:40].hex() for data in found if data.endswith(scores)}.pop()
    yield "memory log", attempt(network.get_static_memory_alloc_info, "values")
    yield "dump without a transform", attempt(network.dump_layout_transform_model, "dumped.mge")
    # MegEngine's transform can hang on a convolution.
    network = lite.LiteNetwork()
    network.enable_global_layout_transform()
    network.load("pair.mge")
    network.dump_layout_transform_model("dumped.mge")
    yield "dumped model", len(_load("dumped").get_all_input_name())
    Path("foreign.mge").write_bytes(b"This is not a model of any kind.")
    yield "foreign file", attempt(_load, "foreign")


def global_settings() -> Observations:
    api = lite.LiteGlobal
    yield "version", lite.version
    yield "log level", [attempt(lite.set_log_level, lite.LiteLogLevel.ERROR)]
    for device in lite.LiteDeviceType:
        yield device.name, attempt(api.get_device_count, device)
    yield "coalesce", attempt(api.try_coalesce_all_free_memory)
    api.dump_persistent_cache("empty.cache")
    yield "empty cache", Path("empty.cache").read_bytes().hex()
    api.set_persistent_cache("synced.cache", True)
    yield "synced cache", Path("synced.cache").exists()
    yield "loader", attempt(api.set_loader_lib_path, "missing.so")
    yield "tensorrt cache", [attempt(api.set_tensorrt_cache, "x"), attempt(api.dump_tensorrt_cache)]
    pointer, cpu = ctypes.c_void_p(64), lite.LiteDeviceType.LITE_CPU
    yield "register pair", attempt(api.register_memory_pair, pointer, pointer, 8, cpu)
    yield "clear pair", attempt(api.clear_memory_pair, pointer, pointer, cpu)
    yield "look up pair", attempt(api.lookup_physic_ptr, pointer, cpu)


def _xor(data: bytes, key: int) -> bytes:
    return bytes(byte ^ key for byte in data)


def encryption() -> Observations:
    def decrypt(source: int, size: int, key: Any, _: int, target: int | None) -> int:
        if target:
            ctypes.memmove(target, _xor(ctypes.string_at(source, size), key[0]), size)
        return size

    cipher = lite.LiteDecryptionFunc(decrypt)
    Path("secret.mge").write_bytes(_xor(Path("digits.mge").read_bytes(), 0x5A))
    config = lite.LiteConfig()
    config.bare_model_cryption_name = "xor"
    yield "unknown cipher", attempt(_load, "secret", config)
    for turn in ("first", "second"):
        register = lite.LiteGlobal.register_decryption_and_key
        yield f"{turn} registration", attempt(register, "xor", cipher, [1])
    yield "wrong key", attempt(_load, "secret", config)
    lite.LiteGlobal.update_decryption_key("xor", [0x5A])
    yield "right key", _classify(_load("secret", config))
    yield "update of nothing", attempt(lite.LiteGlobal.update_decryption_key, "absent", [1])
    with np.load("inputs.npz") as stored:
        inputs = dict(stored)
    for path in sorted(Path().glob("*.lite")):
        network = lite.LiteNetwork()
        network.load(path)
        yield path.name, [network.threads_number, network.device_id, _run(network, **inputs)]


def tools() -> Observations:
    """MegEngine's own readers, on the files that `files` wrote."""
    from megengine.tools import compare_binary_iodump, profile_analyze

    with contextlib.redirect_stdout(io.StringIO()) as table:
        profile_analyze.main(["profile.json", "--top", "3"])
    yield "profile", "Conv" in table.getvalue()
    read = compare_binary_iodump.load_tensor_binary
    yield "binary dump", (1, 10) in [read(str(path))[0].shape for path in Path("values").iterdir()]


# The first needs a cache that nothing has filled yet.
SCENARIOS = [global_settings, naming, running, borrowing, configuring, settings]
SCENARIOS += [sharing_networks, callbacks, files, encryption, tools]
