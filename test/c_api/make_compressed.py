"""Writes packed/compressed_*.mge, and what MegEngine Lite computes from them.

$(toolchain/ensure_env.sh toolchain/envs/megengine.yml)/bin/python test/c_api/make_compressed.py

MegEngine has no writer for compressed weights, so this rewrites the values in files that it dumped.
"""

import io
import itertools
import struct
from pathlib import Path

import megengine as mge
import megengine.functional as F
import numpy as np
from megenginelite import LiteConfig, LiteNetwork

FOLDER = Path(__file__).parent / "packed"
rng = np.random.default_rng(0)


def word(data, at):
    return struct.unpack_from("<I", data, at)[0]


def follow(data, at):
    return at + word(data, at)


def field(data, table, slot):
    """Where a FlatBuffers table keeps a field, or None."""
    slots = table - struct.unpack_from("<i", data, table)[0]
    size, _, *offsets = struct.unpack_from(f"<{slot + 3}H", data, slots)
    return table + offsets[slot] if 4 + 2 * slot < size and offsets[slot] else None


def tables(data, table, slot):
    at = field(data, table, slot)
    if at is None:
        return []
    vector = follow(data, at)
    return [follow(data, vector + 4 + 4 * i) for i in range(word(data, vector))]


def compressor():
    """Takes the three methods in turn for the weights. Shorter values are integers."""
    codes = itertools.cycle([np.uint8, np.uint16, None])

    def compress(plain):
        code = next(codes) if len(plain) >= 12 else None
        if code is None:
            return b"\0" + plain
        values = np.frombuffer(plain, np.float32)
        step = np.ptp(values) / np.iinfo(code).max
        rounded = np.round((values - values.min()) / step).astype(code)
        return struct.pack("<Bff", rounded.itemsize, step, values.min()) + rounded.tobytes()

    return compress


def compress_v1(file):
    end = 24 + struct.unpack_from("<Q", file, 16)[0]
    plain, graph = io.BytesIO(file[24:end]), bytearray(file[end:])
    compress, values = compressor(), b""
    for operator in tables(graph, follow(graph, 4), 3):
        for tensor in tables(graph, operator, 7):
            if size := field(graph, tensor, 4):
                value = compress(plain.read(word(graph, size)))
                struct.pack_into("<I", graph, size, len(value))
                values += value
    return file[:16] + struct.pack("<Q", len(values)) + values + graph


def compress_v2(file):
    file, compress = bytearray(file), compressor()
    for operator in tables(file, follow(file, 4), 2):
        for tensor in tables(file, operator, 11):
            if at := field(file, tensor, 6):
                start = follow(file, at) + 4
                value = compress(bytes(file[start : start + word(file, start - 4)]))
                struct.pack_into("<I", file, at, len(file) - at)
                file += struct.pack("<I", len(value)) + value + bytes(-len(value) % 4)
    struct.pack_into("<I", file, 0, len(file) - 4)
    return file


def main():
    # Three values take 12 bytes both plain and as 8-bit codes.
    shapes = [(1, 3), (3, 6), (6, 5), (5, 4)]
    mean, *layers = (mge.Tensor(rng.standard_normal(shape, np.float32)) for shape in shapes)

    @mge.jit.trace(symbolic=True, capture_as_const=True)
    def network(x):
        x = x - mean
        for weights in layers:
            x = F.matmul(x, weights)
        return x.reshape(-1)

    arrays = {"data": rng.standard_normal((2, 3), np.float32)}
    network(mge.Tensor(arrays["data"]))
    for name, compress, form in [("v1", compress_v1, "FBS"), ("v2", compress_v2, "FBS_V2")]:
        file = io.BytesIO()
        network.dump(file, arg_names=["data"], output_names=["y"], dump_format=form)
        path = FOLDER / f"compressed_{name}.mge"
        path.write_bytes(compress(file.getvalue()))
        config = LiteConfig()
        config.has_compression = True
        lite = LiteNetwork(config)
        lite.load(str(path))
        lite.get_io_tensor("data").set_data_by_copy(arrays["data"])
        lite.forward()
        lite.wait()
        arrays[name] = lite.get_io_tensor("y").to_numpy()
    np.savez(FOLDER / "compressed.npz", **arrays)


if __name__ == "__main__":
    main()
