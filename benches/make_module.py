#!/usr/bin/env python3
"""Write a made-up HloProto of about COUNT instructions: make_module.py COUNT FILE.

It is a chain of fusions around products, each with a stack frame of its own and a temporary buffer. The field numbers
are those of proto/hlo.proto.
"""

import sys
from pathlib import Path

INSTRUCTIONS_PER_FUSION = 4
BUFFER_BYTES = 4 * 64 * 64


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    return bytes([*encoded, value])


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    body = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(body)) + body


SHAPE = field(3, field(2, 11) + field(3, bytes([64, 64])) + field(5, field(1, bytes([1, 0]))))


def instruction(identity: int, opcode: str, *operands: int, more: bytes = b"") -> bytes:
    head = field(1, f"{opcode}.{identity}") + field(2, opcode) + SHAPE + field(35, identity)
    return field(2, head + b"".join(field(36, operand) for operand in operands) + more)


def fused_computation(number: int) -> bytes:
    first = number << 32
    source = field(7, field(2, f"jit(step)/jvp(layer_{number})/dot_general") + field(15, number))
    parameter = instruction(first, "parameter")
    product = instruction(first + 1, "dot", first, first, more=field(30, field(1, 1)))
    return field(3, parameter + product + instruction(first + 2, "tanh", first + 1, more=source) + field(5, number))


def frames(numbers: range) -> bytes:
    """Each is called by the one before. All but one in a thousand are a library's."""
    files = field(1, "train.py") + field(1, "site-packages/flax/linen/linear.py") + field(2, "step")
    locations = (field(3, field(1, 1 if it % 1000 == 1 else 2) + field(2, 1) + field(3, it)) for it in numbers)
    stacks = (field(4, field(1, number) + field(2, number - 1)) for number in numbers)
    return field(17, files + b"".join(locations) + b"".join(stacks))


def buffer_assignment(numbers: range) -> bytes:
    """Every buffer is allocated before any is freed, so that each is a new peak."""
    buffers = (field(1, field(1, it) + field(2, BUFFER_BYTES) + field(3, field(4, it))) for it in numbers)
    assigned = b"".join(field(9, field(1, number)) for number in numbers)
    trace = b"".join(field(1, field(1, kind) + field(2, number)) for kind in (0, 1) for number in numbers)
    return field(3, b"".join(buffers) + field(3, field(2, BUFFER_BYTES * len(numbers)) + assigned) + field(4, trace))


def main() -> None:
    numbers = range(1, int(sys.argv[1]) // INSTRUCTIONS_PER_FUSION + 1)
    fusions = (instruction(number, "fusion", number - 1, more=field(38, number)) for number in numbers)
    entry = field(3, field(1, "main") + instruction(0, "parameter") + b"".join(fusions))
    module = field(1, "jit_step") + b"".join(map(fused_computation, numbers)) + entry + frames(numbers)
    Path(sys.argv[2]).write_bytes(field(1, module) + buffer_assignment(numbers))


if __name__ == "__main__":
    main()
