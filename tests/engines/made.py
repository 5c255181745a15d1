"""Profiles made for a test, whose values are known without asking steplake."""

import math
import random
import struct

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1


def varint(value):
    value, out = value % 2**64, bytearray()
    while value > 0x7F:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def field(number, value):
    """One protobuf field: an integer, or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def record(payload):
    """One TFRecord."""

    def shifted(crc):
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
        return crc

    def checksum(content):
        table, crc = [shifted(byte) for byte in range(256)], 0xFFFFFFFF
        for byte in content:
            crc = table[(crc ^ byte) & 0xFF] ^ crc >> 8
        crc ^= 0xFFFFFFFF
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)


def hard_integers():
    """Differences of every width from 0 to 64 bits, some of which overflow, and too many values for a dictionary."""
    pick = random.Random(1)
    widths = [INT64_MIN + pick.getrandbits(bits) for bits in range(65) for _ in range(130)]
    return [INT64_MIN, INT64_MAX, 0, INT64_MAX, INT64_MIN, -1] * 50 + widths


HARD_DOUBLES = [0.5, -0.0, 5e-324, 1.7976931348623157e308, math.inf, -math.inf, math.nan]
HARD_BYTES = [b"", b"\0", b"\xff\xfe", bytes(range(256))]
HARD_TEXTS = ["", "\0", "naïve ☃ 🙂", "x" * 300, "'\"\\\n"]


def hard_stats():
    """A text XSpace with one event for each hard value, in the order above."""

    def quoted(content):
        return '"' + "".join(f"\\{byte:03o}" for byte in content) + '"'

    values = [f"int64_value: {it}" for it in hard_integers()] + [f"double_value: {it}" for it in HARD_DOUBLES]
    values += [f"bytes_value: {quoted(it)}" for it in HARD_BYTES]
    values += [f"str_value: {quoted(it.encode())}" for it in HARD_TEXTS]
    events = "\n".join(
        f"events {{ metadata_id: 1 offset_ps: {1000 * index} duration_ps: 500 stats {{ metadata_id: 1 {value} }} }}"
        for index, value in enumerate(values)
    )
    return f"""planes {{ name: "/host:CPU" lines {{ id: 1 name: "main" {events} }}
        event_metadata {{ key: 1 value {{ id: 1 name: "work" }} }}
        stat_metadata {{ key: 1 value {{ id: 1 name: "hard" }} }} }}"""


# A scalar's shape is an empty list, and an unknown rank is NULL.
HARD_SHAPES = [[], None, [INT64_MAX], [2, 3], None, [], [1] * 40] * 3


def hard_shapes():
    """A text RunMetadata with one output for each hard shape."""

    def output(slot, shape):
        dims = "unknown_rank: true" if shape is None else " ".join(f"dim {{ size: {size} }}" for size in shape)
        return f"output {{ slot: {slot} tensor_description {{ dtype: DT_FLOAT shape {{ {dims} }} }} }}"

    outputs = " ".join(output(slot, shape) for slot, shape in enumerate(HARD_SHAPES))
    return f"""step_stats {{ dev_stats {{ device: "/job:a/replica:0/task:0/device:CPU:0"
        node_stats {{ node_name: "shapes" all_start_micros: 1700000000000000 op_end_rel_micros: 5 {outputs}
            referenced_tensor {{ ptr: 18446744073709551615 has_single_reference: true }} }} }} }}"""


# A text XSpace with what no sample has: a device that states its limits, and an op with its costs.
TPU = """planes { name: "/device:TPU:0"
    stats { metadata_id: 1 double_value: 2.0 } stats { metadata_id: 2 double_value: 100.0 }
    lines { id: 1 name: "XLA Ops" events { metadata_id: 1 offset_ps: 1000 duration_ps: 20000 } }
    event_metadata { key: 1 value { id: 1 name: "fusion.1"
        stats { metadata_id: 3 int64_value: 4000 } stats { metadata_id: 4 int64_value: 1000 } } }
    stat_metadata { key: 1 value { id: 1 name: "peak_teraflops_per_second" } }
    stat_metadata { key: 2 value { id: 2 name: "peak_hbm_bw_gigabytes_per_second" } }
    stat_metadata { key: 3 value { id: 3 name: "flops" } }
    stat_metadata { key: 4 value { id: 4 name: "bytes_accessed" } } }"""


def step_stats(durations_micros, label_bytes=0):
    """A binary RunMetadata with a node for each duration. Labels are random, so that they do not compress."""
    pick = random.Random(len(durations_micros))

    def node(index, duration):
        label = field(8, pick.randbytes(label_bytes // 2).hex().encode()) if label_bytes else b""
        times = field(2, 1_700_000_000_000_000 + 1000 * index) + field(4, duration) + field(5, duration)
        return field(2, field(1, f"node{index}".encode()) + times + label)

    nodes = b"".join(node(index, duration) for index, duration in enumerate(durations_micros))
    return field(1, field(1, field(1, b"/job:a/replica:0/task:0/device:CPU:0") + nodes))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
