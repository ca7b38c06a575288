"""Where GDB takes a function's result to be on x86-64 (System V ABI for AMD64, 3.2.3), and those registers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import gdb

from .commands import quietly
from .kinds import STRUCT

EIGHTBYTE = 8
AGGREGATES = (STRUCT, gdb.TYPE_CODE_UNION)
RAX, RDX = "$rax", "$rdx"
XMM0, XMM0_HIGH, XMM1, XMM1_HIGH = (f"$xmm{number}.v2_int64[{half}]" for number in (0, 1) for half in (0, 1))


class Scalar(NamedTuple):
    offset: int
    size: int
    is_float: bool


def is_x86_64() -> bool:
    return gdb.newest_frame().architecture().name() == "i386:x86-64"


def read(register: str) -> int:
    name, _, lane = register[1:].partition(".v2_int64")
    value = gdb.newest_frame().read_register(name)
    return int(value["v2_int64"][int(lane[1])] if lane else value) % 2**64


def write(registers: dict[str, int]) -> None:
    for register, value in registers.items():
        quietly(f"with language c -- set var {register} = (long long){value:#x}ULL")


def placed_fields(kind: gdb.Type) -> list[gdb.Field]:
    """Without the static ones."""
    return [field for field in kind.fields() if hasattr(field, "bitpos")] if kind.code in AGGREGATES else []


def scalars(declared: gdb.Type, start: int = 0) -> Iterator[Scalar]:
    kind = declared.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_COMPLEX):
        for offset in range(0, kind.sizeof, kind.target().strip_typedefs().sizeof or 1):
            yield from scalars(kind.target(), start + offset)
    elif kind.code not in AGGREGATES:
        yield Scalar(start, kind.sizeof, kind.code == gdb.TYPE_CODE_FLT)
    for field in placed_fields(kind):
        first, bit = divmod(field.bitpos or 0, 8)
        if field.bitsize:
            yield Scalar(start + first, (bit + field.bitsize + 7) // 8, False)
        elif field.type:
            yield from scalars(field.type, start + first)


def is_irregular(declared: gdb.Type) -> bool:
    """Whether a member is not aligned, or is a virtual base, which has no fixed place."""
    for field in placed_fields(declared.strip_typedefs()):
        if field.bitsize or not field.type or not field.type.sizeof:
            continue
        if field.bitpos is None or field.bitpos % (8 * (field.type.alignof or 1)) or is_irregular(field.type):
            return True
    return False


def registers_for(kind: gdb.Type) -> dict[int, str] | None:
    """By the offset of each eightbyte that holds data. None for a result that `rax` points at."""
    if kind.sizeof > 2 * EIGHTBYTE or is_irregular(kind):
        return None
    parts, integers, floats, chosen = list(scalars(kind)), [RAX, RDX], [XMM0, XMM1], {}
    for start in range(0, kind.sizeof, EIGHTBYTE):
        inside = [part for part in parts if part.offset < start + EIGHTBYTE and part.offset + part.size > start]
        if inside:
            chosen[start] = (floats if all(part.is_float for part in inside) else integers).pop(0)
    return chosen
