"""Packed, encrypted and compressed models through the LITE_* API.

MegEngine's own tools wrote packed/*.lite, and make_compressed.py the compressed models.
"""

import ctypes
import itertools
import json
import random
import struct
from concurrent.futures import ThreadPoolExecutor
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import pytest

PACKED = Path(__file__).parent / "packed"
RC4_KEY = struct.pack("<QQ", 0x686B66676A65696C, 0x7A7B7D78797E7F7C)
KEYS = {"AES_default": bytes(range(32)), "RC4_default": RC4_KEY, "SIMPLE_FAST_RC4_default": RC4_KEY}
# Registrations last as long as the process.
names = (f"test_{number}" for number in itertools.count())


class Config(ctypes.Structure):
    _fields_ = (
        ("has_compression", c_int),
        ("device_id", c_int),
        ("device_type", c_int),
        ("backend", c_int),
        ("cipher", c_char_p),
        ("options", c_int * 20),
        ("auto_optimize_inference", c_int),
        ("discrete_input_name", c_char_p),
    )


class Layout(ctypes.Structure):
    _fields_ = (("shape", c_size_t * 7), ("ndim", c_size_t), ("dtype", c_int))


Cipher = ctypes.CFUNCTYPE(c_size_t, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p)
Parser = ctypes.CFUNCTYPE(
    c_int,
    c_void_p,
    c_size_t,
    c_char_p,
    POINTER(Config),
    c_void_p,
    c_void_p,
    POINTER(c_size_t),
    c_void_p,
    c_void_p,
)


class LiteError(Exception):
    pass


class Lite:
    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.library.LITE_get_last_error.restype = c_char_p

    def call(self, function, *arguments):
        """Passes text and bytes as pointers, the latter with their size."""
        converted = []
        for argument in arguments:
            if isinstance(argument, bytes):
                converted += [argument, c_size_t(len(argument))]
            else:
                converted.append(argument.encode() if isinstance(argument, str) else argument)
        status = getattr(self.library, f"LITE_{function}")(*converted)
        if status != 0:
            assert status == -1
            raise LiteError(self.library.LITE_get_last_error().decode())

    def get(self, kind, function, *arguments):
        result = kind()
        self.call(function, *arguments, byref(result))
        return result

    def make(self, **config):
        network = c_void_p()
        self.call("make_network_config", byref(network), Config(**config))
        return network

    def load(self, data, **config):
        network = self.make(**config)
        try:
            self.call("load_model_from_mem", network, data)
        except LiteError:
            self.call("destroy_network", network)
            raise
        return network

    def array(self, network, name):
        tensor = self.get(c_void_p, "get_io_tensor", network, name, 0)
        layout = self.get(Layout, "get_tensor_layout", tensor)
        data = self.get(POINTER(ctypes.c_float), "get_tensor_memory", tensor)
        return np.ctypeslib.as_array(data, tuple(layout.shape[: layout.ndim]))

    def assert_computes(self, network, name, value, output, expected):
        self.array(network, name)[:] = value
        self.call("forward", network)
        self.call("wait", network)
        np.testing.assert_allclose(self.array(network, output), expected, rtol=0, atol=1e-4)
        self.call("destroy_network", network)

    def assert_stored_outputs(self, network):
        inputs, outputs = np.load(PACKED / "inputs.npz"), np.load(PACKED / "outputs.npz")
        self.assert_computes(network, "in0", inputs["in0"], "out0", outputs["out0"])

    def assert_compressed_outputs(self, network, container):
        arrays = np.load(PACKED / "compressed.npz")
        self.assert_computes(network, "data", arrays["data"], "y", arrays[container])


@pytest.fixture(scope="module")
def lite(dist):
    library = Lite(dist / "lib" / "liblite_shared.so")
    yield library
    # Loading it has silenced the warnings of the runtime, which later tests share.
    library.call("set_log_level", 2)


def fixture(cipher):
    return (PACKED / f"{cipher}.lite").read_bytes()


def model_in(cipher):
    """The model's bytes as that pack holds them."""
    data = fixture(cipher)[12:]

    def child(table, slot):
        return table.Indirect(table.Pos + table.Offset(4 + 2 * slot))

    def at(position):
        return flatbuffers.table.Table(data, position)

    root = at(at(0).Indirect(0))
    vector = child(at(child(at(root.Indirect(child(root, 0) + 4)), 2)), 0)
    return data[vector + 4 :][: struct.unpack_from("<I", data, vector)[0]]


def pack(model=None, info=None, cipher="NONE", info_cipher="NONE", parser="LITE_default", count=1):
    builder = flatbuffers.Builder()

    def table(*fields):
        builder.StartObject(len(fields))
        for slot, offset in enumerate(fields):
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return builder.EndObject()

    def blob(data):
        return 0 if data is None else table(builder.CreateByteVector(data))

    if isinstance(info, dict):
        info = json.dumps({"valid": True, "name": "net", "version": "1.8.0", **info}).encode()
    header = table(
        *(
            0 if text is None else builder.CreateString(text)
            for text in ["net", info_cipher, parser, cipher]
        )
    )
    entry = table(header, blob(info), blob(model_in("NONE") if model is None else model))
    builder.StartVector(4, count, 4)
    for _ in range(count):
        builder.PrependUOffsetTRelative(entry)
    builder.Finish(table(builder.EndVector()))
    return b"packed_model" + bytes(builder.Output())


def xor(data, key):
    data = np.frombuffer(data, np.uint8)
    return (data ^ np.resize(np.frombuffer(key, np.uint8), data.shape)).tobytes()


@Cipher
def xor_cipher(data, size, key, key_size, output):
    if output:
        plain = xor(ctypes.string_at(data, size), ctypes.string_at(key, key_size))
        ctypes.memmove(output, plain, size)
    return size


@Cipher
def empty_cipher(*_):
    return 0


@pytest.mark.parametrize("cipher", ["NONE", *KEYS])
def test_megengines_packs_give_their_stored_outputs(lite, cipher):
    network = lite.make()
    lite.call("load_model_from_path", network, str(PACKED / f"{cipher}.lite"))
    assert lite.get(c_size_t, "get_cpu_threads_number", network).value == 2
    text = c_char_p()
    lite.get(c_int, "get_model_extra_info", network, byref(text))
    assert json.loads(text.value) == {"a": 1}
    lite.assert_stored_outputs(network)


def test_a_pack_at_an_odd_address(lite):
    data, network = fixture("RC4_default"), lite.make()
    shifted = ctypes.create_string_buffer(b"\0" + data)
    lite.call("load_model_from_mem", network, byref(shifted, 1), c_size_t(len(data)))
    lite.assert_stored_outputs(network)


@pytest.mark.parametrize("cipher", KEYS)
def test_bare_encrypted_models(lite, cipher):
    data = model_in(cipher)
    lite.assert_stored_outputs(lite.load(data, cipher=cipher.encode()))
    for size in [1, 8, 16, 24, len(data) - 1, len(data) - 16]:
        with pytest.raises(LiteError, match=f"{cipher}.*(truncated|damaged)"):
            lite.load(data[:size], cipher=cipher.encode())


@pytest.mark.parametrize("cipher", KEYS)
@pytest.mark.parametrize("spoiled", [0, 15, "short"])
def test_a_wrong_key_is_named_and_the_network_stays_usable(lite, cipher, spoiled):
    key = bytearray(KEYS[cipher])
    if spoiled == "short":
        key.pop()
    else:
        key[spoiled] ^= 1
    network = lite.make()
    lite.call("update_decryption_or_key", cipher, None, bytes(key))
    try:
        for data in (fixture(cipher), pack(model_in(cipher), cipher=cipher)):
            with pytest.raises(LiteError, match=f"(?=.*key).*{cipher}"):
                lite.call("load_model_from_mem", network, data)
    finally:
        lite.call("update_decryption_or_key", cipher, None, KEYS[cipher])
    lite.call("load_model_from_mem", network, fixture(cipher))
    lite.assert_stored_outputs(network)


@pytest.mark.parametrize("cipher", ["RC4_default", "SIMPLE_FAST_RC4_default"])
def test_rc4_notices_one_changed_bit(lite, cipher):
    data = bytearray(fixture(cipher))
    data[len(data) // 2] ^= 1
    with pytest.raises(LiteError, match="damaged"):
        lite.load(bytes(data))


def test_every_truncation_says_so(lite):
    data = fixture("NONE")
    # The last string is followed by padding.
    for size in [
        *range(12, 100),
        *range(100, len(data), 997),
        *range(len(data) - 400, len(data) - 3),
    ]:
        with pytest.raises(LiteError, match="truncated"):
            lite.load(data[:size])


def test_damage_to_the_container_gives_a_network_or_an_error(lite):
    original, generator = fixture("AES_default"), random.Random(0)
    places = [*range(12, 64), *range(len(original) - 450, len(original))]
    refused = 0
    for _ in range(400):
        data = bytearray(original)
        data[generator.choice(places)] = generator.choice([0, 1, 4, 0x7F, 0x80, 0xFF])
        try:
            lite.call("destroy_network", lite.load(bytes(data)))
        except LiteError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 0}, "0 models"),
        ({"count": 2}, "2 models"),
        ({"model": b""}, "empty"),
        ({"cipher": None}, "lacks the model's cipher"),
        ({"cipher": b"rot\xff13"}, r'cipher "rot\?13" is not registered'),
        ({"info": {}, "parser": "mine"}, 'parser "mine" is not registered'),
        ({"info": b'{"valid": tru'}, "JSON at byte"),
        ({"info": b'{"valid": false} }'}, "JSON at byte 18"),
        ({"info": b"[" * 10000}, "nested"),
        ({"info": b"[" * 300 + b"]" * 300}, "nested"),
        ({"info": b"[]"}, '"valid" is missing'),
        ({"info": {"name": "other"}}, '"other", but the pack holds "net"'),
        ({"info": {"has_compression": "yes"}}, '"has_compression" must be true or false'),
        ({"info": {"device": {"type": "TPU"}}}, 'not "TPU"'),
        ({"info": {"device": {"type": "ATLAS"}}}, "(?i)atlas"),
        ({"info": {"device": {"number_threads": -1}}}, '"number_threads" must be a whole'),
        ({"info": {"options": []}}, '"options" must be an object'),
        ({"info": {"IO": {"inputs": [{"dtype": "uint8"}]}}}, '"name" is missing'),
        ({"info": {"IO": {"inputs": [{"name": "in0", "shape": {"dim0": 1.5}}]}}}, '"dim0"'),
    ],
)
def test_bad_packs(lite, arguments, cause):
    with pytest.raises(LiteError, match=cause):
        lite.load(pack(**arguments))


@pytest.mark.parametrize("info", [None, {}, {"valid": False, "name": "other", "device": 7}])
def test_info_that_changes_nothing(lite, info):
    network = lite.load(pack(info=info))
    assert lite.get(c_size_t, "get_cpu_threads_number", network).value == 1
    lite.assert_stored_outputs(network)


def test_info_sets_the_device_and_the_inputs(lite):
    device = {"type": "CPU", "device_id": 3, "number_threads": 2}
    shape = {"dim0": 5, "dim1": 3, "dim2": 16, "dim3": 17}
    network = lite.load(
        pack(info={"device": device, "IO": {"inputs": [{"name": "in0", "shape": shape}]}})
    )
    assert lite.get(c_int, "get_device_id", network).value == 3
    assert lite.array(network, "in0").shape == (5, 3, 16, 17)
    network = lite.load(pack(info={"device": {"enable_inplace_model": True}}))
    assert lite.get(c_int, "is_cpu_inplace_mode", network).value == 1


@pytest.mark.parametrize(
    ("version", "warns"), [("1.8.0", False), ("1.13.4", False), ("1.14.0", True), ("8.0.0", True)]
)
def test_a_newer_version_only_warns(lite, capfd, version, warns):
    lite.call("set_log_level", 2)
    try:
        lite.assert_stored_outputs(lite.load(pack(info={"version": version})))
    finally:
        lite.call("set_log_level", 3)
    assert ("newer" in capfd.readouterr().err) == warns


def test_info_sets_options(lite):
    network = lite.load(pack(info={"options": {"fake_next_exec": True, "jit_level": 1}}))
    lite.array(network, "in0")[:] = 1
    lite.call("forward", network)
    lite.call("wait", network)
    assert not lite.array(network, "out0").any()
    lite.assert_stored_outputs(network)


def test_a_registered_cipher(lite):
    name, key = next(names), b"secret"
    model = xor(model_in("NONE"), key)
    packed = pack(model, xor(b'{"valid": false}', key), cipher=name, info_cipher=name)
    lite.call("register_decryption_and_key", name, xor_cipher, b"wrong")
    with pytest.raises(LiteError, match="key is wrong"):
        lite.load(model, cipher=name.encode())
    lite.call("update_decryption_or_key", name, None, key)
    lite.assert_stored_outputs(lite.load(model, cipher=name.encode()))

    lite.call("update_decryption_or_key", name, empty_cipher, b"")
    with pytest.raises(LiteError, match="empty"):
        lite.load(model, cipher=name.encode())
    lite.call("update_decryption_or_key", name, xor_cipher, b"")
    lite.assert_stored_outputs(lite.load(packed))


@pytest.mark.parametrize("padding", [0, 1, 7])
def test_an_encrypted_onnx_model_with_rc4s_padding(lite, classifier, padding):
    name, model = next(names), onnx.load(classifier)
    model.metadata_props.add(key="ends in a zero", value="")
    plain = model.SerializeToString() + bytes(padding)
    assert plain[-1 - padding] == 0
    lite.call("register_decryption_and_key", name, xor_cipher, b"key")
    network = lite.load(xor(plain, b"key"), cipher=name.encode())
    assert lite.array(network, "x").shape == (1, 3, 1, 1)
    for damaged in (plain[: len(plain) // 2], plain + b"\0\1"):
        with pytest.raises(LiteError, match="damaged"):
            lite.load(xor(damaged, b"key"), cipher=name.encode())


def test_a_registered_parser_may_use_the_registry(lite):
    name, cipher, seen = next(names), next(names), []

    @Parser
    def parse(info, size, model_name, config, _io, _device, threads, *_):
        seen.append((ctypes.string_at(info, size), model_name))
        lite.call("register_decryption_and_key", cipher, xor_cipher, b"k")
        config.contents.has_compression = 1
        threads[0] = 3
        return 1

    lite.call("register_parse_info_func", name, parse)
    model = xor((PACKED / "compressed_v2.mge").read_bytes(), b"k")
    network = lite.load(pack(model, b"not JSON\0", cipher=cipher, parser=name))
    assert seen == [(b"not JSON\0", b"net")]
    assert lite.get(c_size_t, "get_cpu_threads_number", network).value == 3
    lite.assert_compressed_outputs(network, "v2")


def test_names_are_registered_once(lite):
    for name in ["NONE", *KEYS]:
        with pytest.raises(LiteError, match="already"):
            lite.call("register_decryption_and_key", name, xor_cipher, b"key")
    with pytest.raises(LiteError, match="already"):
        lite.call("register_parse_info_func", "LITE_default", Parser(lambda *_: 1))
    with pytest.raises(LiteError, match="not registered"):
        lite.call("update_decryption_or_key", next(names), xor_cipher, b"key")


def test_threads_register_and_load_at_once(lite):
    def work(name):
        lite.call("register_decryption_and_key", name, xor_cipher, b"key")
        lite.call("update_decryption_or_key", "AES_default", None, KEYS["AES_default"])
        lite.assert_stored_outputs(lite.load(fixture("AES_default")))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, list(itertools.islice(names, 16))))


@pytest.mark.parametrize("container", ["v1", "v2"])
def test_compressed_weights(lite, container):
    model = (PACKED / f"compressed_{container}.mge").read_bytes()
    lite.assert_compressed_outputs(lite.load(model, has_compression=1), container)
    lite.assert_compressed_outputs(lite.load(pack(model, {"has_compression": True})), container)
    with pytest.raises(LiteError, match="bytes"):
        lite.load(model)


def test_plain_weights_are_not_taken_for_compressed_ones(lite):
    with pytest.raises(LiteError, match="compressed"):
        lite.load(model_in("NONE"), has_compression=1)
