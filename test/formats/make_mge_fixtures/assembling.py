"""Puts v2 files together by hand, for the operators that tracing cannot write."""

import io
import struct

import numpy as np
from dumping import CONTAINERS
from megengine.core.tensor import megbrain_graph as G

# A file names an operator by a hash. The second number is the tag of its table of parameters.
OPERATORS = {
    "AddUpdate": (0xC5F9B31E81485F85, 16),
    "AssertEqual": (0x6307DC290E12FC9C, 56),
    "BatchNorm": (0x53B8BBA02175DC4F, 11),
    "CheckNonFinite": (0x616ACBEC73BDC1CF, 84),
    "CondExecMark": (0x6CC2451AD7C56B23, 61),
    "CondExecMerge": (0x50C64CE9D702D23D, 62),
    "CondExecPred": (0xE79AAE23FBCF6D9B, 59),
    "CondExecPredLogical": (0xF80795BEB4B10C1F, 60),
    "CondTake": (0xB0789D5D2BC9397E, 25),
    "Convolution3DBackwardData": (0xB79EE11E62876D2E, 41),
    "Cross": (0x6E28080DBD50CB15, 97),
    "CustomOpNode": (0x6C3DD28771E62911, 0),
    "Elemwise": (0xD6C488C11172EC08, 17),
    "ExponentialRNG": (0xA29F6C858A1A378A, 98),
    "ExternCOprRunner": (0x6CC1C887F92778FA, 0),
    "GetVarShape": (0x108A555A9EC4F635, 54),
    "Host2DeviceCopy": (0x9F9DB55D661D5F11, 63),
    "Images2Neibs": (0xBE75206A8B3889EA, 8),
    "IndexingOneHot": (0x7E2D422FEA7D972D, 2),
    "Local": (0x21D8161FD4161D21, 3),
    "MarkDynamicVar": (0xC638A2F7427D8899, 1),
    "MarkNoBroadcastElemwise": (0xE1B3A2D819028528, 1),
    "MultiHeadAttn": (0xD2876E608EA5D211, 95),
    "MultinomialRNG": (0xEE7B8B6CFA9423A9, 99),
    "NonZero": (0xD097B700855B531A, 1),
    "PersistentOutputStorage": (0x2AB01F06FB8C4622, 52),
    "SVD": (0xF898DC9EC2C136D6, 22),
    "SharedDeviceTensor": (0x546F1693EB92309F, 0),
    "Sleep": (0xF5E959F9C7128895, 28),
    "TensorRTRuntimeOpr": (0xEFA3965A55C6BF2D, 0),
    "Where": (0xA831FB87A248E1E8, 1),
}
DTYPES = {"float32": 0, "int32": 4, "bool": 18}
EXECUTION_POLICY = 55  # The tag of the second table that convolutions have.
DEVICE = {0: "xpux"}


def append(buffer, value):
    """Writes a FlatBuffer object with all that it refers to, and returns its position.

    A dictionary by slot is a table, in which NumPy scalars and bytes lie inline. A list holds
    tables, and an array scalars.
    """
    if isinstance(value, dict):
        slots = max(value, default=-1) + 1
        offsets = [8 * (slot + 1) if slot in value else 0 for slot in range(slots)]
        vtable = len(buffer)
        buffer += struct.pack(f"<{2 + slots}H", 4 + 2 * slots, 8 * (slots + 1), *offsets)
        buffer += bytes(-len(buffer) % 8)
        start = len(buffer)
        buffer += struct.pack("<i", start - vtable).ljust(8 * (slots + 1), b"\0")
        fields = {start + offsets[slot]: field for slot, field in value.items()}
    else:
        start = len(buffer)
        buffer += struct.pack("<I", len(value))
        fields = {}
        if isinstance(value, list):
            fields = {start + 4 * (i + 1): item for i, item in enumerate(value)}
            buffer += bytes(4 * len(value))
        else:
            buffer += value.encode() + b"\0" if isinstance(value, str) else value.tobytes()
        buffer += bytes(-len(buffer) % 8)
    for at, field in fields.items():
        if not isinstance(field, (bytes, np.generic)):
            field = np.uint32(append(buffer, field) - at)
        data = field if isinstance(field, bytes) else field.tobytes()
        buffer[at : at + len(data)] = data
    return start


def tensor_record(name, array):
    return {
        0: name,
        1: np.uint32(array.shape),
        2: DEVICE,
        3: {0: np.int8(DTYPES[array.dtype.name])},
    }


class Assembler:
    """Variables are numbers."""

    def __init__(self, version=101300):
        self.version = version
        self.operators, self.variables, self.weights = [], 0, 0

    def add(self, name, inputs, *params, outputs=1, tensors=()):
        """`params` are the first fields of the operator's table. A plain integer is an enum's."""
        hashed, tag = OPERATORS[name]
        numbers = list(range(self.variables, self.variables + outputs))
        self.variables += outputs
        table = {0: name, 1: np.uint64(hashed), 7: np.uint32(inputs), 8: np.uint32(numbers)}
        table[12] = np.uint32(1)
        if tag:
            fields = (np.uint32(each) if isinstance(each, int) else each for each in params)
            table.update({3: np.uint8(tag), 4: dict(enumerate(fields))})
        if name.startswith("Convolution"):
            table.update({5: np.uint8([EXECUTION_POLICY]), 6: [{}], 12: np.uint32(2)})
        self.operators.append({**table, 9: [DEVICE], 11: list(tensors)})
        return numbers[0] if outputs == 1 else numbers

    def inputs(self, arrays):
        records = [tensor_record(name, array) for name, array in arrays.items()]
        return [self.add("Host2DeviceCopy", [], tensors=[record]) for record in records]

    def weight(self, array):
        self.weights += 1
        record = {**tensor_record(f"w{self.weights}", array), 6: array.view(np.uint8).ravel()}
        return self.add("SharedDeviceTensor", [], tensors=[record])

    def finish(self, **outputs):
        names = {number: name for name, number in outputs.items()}
        for table in self.operators:
            if table[0] == "Host2DeviceCopy":
                table[2] = names[int(table[8][0])] = table[11][0][0]
        model = {
            0: np.uint32(self.version),
            1: np.uint32(2),
            2: self.operators,
            3: [{0: names.get(number, f"v{number}")} for number in range(self.variables)],
            4: [{0: np.uint32(number), 1: np.uint32(number)} for number in outputs.values()],
            6: np.uint32(self.weights),
            7: {},
        }
        buffer = bytearray(16)
        root = append(buffer, model)
        buffer[:12] = struct.pack("<II4s", len(buffer) - 4, root - 4, b"mgv2")
        return bytes(buffer)

    def dumped(self, **outputs):
        """As MegEngine writes the model again, in each container."""
        loaded = G.load_graph(io.BytesIO(self.finish(**outputs)))
        return {
            container: G.dump_graph(loaded.output_vars_list, no_change_graph=True, **choice)[0]
            for container, choice in CONTAINERS.items()
        }
