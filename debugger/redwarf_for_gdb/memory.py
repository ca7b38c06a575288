"""Finds a guest's linear memory, and turns GDB's values into the model's and back."""

import functools
import re
from collections.abc import Iterator
from typing import Any, Optional

import gdb
from redwarf_values import model

from .kinds import Type

# GDB's own errors are RuntimeErrors.
FAILURES = (model.Unavailable, RuntimeError)


@functools.cache
def memory_symbol(objfile: Optional[gdb.Objfile]) -> Any:
    """Only a guest has one."""
    return objfile and objfile.lookup_global_symbol("__wasm_memory")


def frames_to_try() -> Iterator[gdb.Frame]:
    yield gdb.selected_frame()
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


class Memory(model.Memory):
    """One guest's memory. GDB reaches guest address 0 at `base`, which is itself 0 under the relay."""

    def __init__(self, objfile: Any) -> None:
        self.objfile, self.address_size = objfile, 8 if objfile.lookup_static_symbol("__wasm64") else 4

    @functools.cached_property
    def base(self) -> int:
        for frame in frames_to_try():
            try:
                address = memory_symbol(self.objfile).value(frame).address
                if address is not None:
                    return int(address)
            except gdb.error:
                pass
        raise model.Unavailable("no guest frame tells where linear memory is")

    def read(self, address: int, size: int) -> bytes:
        return bytes(gdb.selected_inferior().read_memory((self.base + address) % 2**64, size))

    def types_named(self, name: str) -> list[model.Type]:
        return [Type(gdb.lookup_type(name))]

    def demangled(self, symbol: str) -> str:
        if not re.fullmatch(r"_[ZR][\w$.]+", symbol):
            return symbol
        language = "rust" if re.search(r"^_R|17h[0-9a-f]{16}E$", symbol) else "c++"
        name = gdb.execute(f"demangle -l {language} {symbol}", to_string=True).splitlines()[-1]
        return re.sub(r"::h[0-9a-f]{16}$", "", name)

    def target_of(self, pointer: gdb.Value) -> model.Value:
        """A variable may hold a host address."""
        address, kind = int(pointer), Type(pointer.type)
        is_host = kind.size > 4 and address >= self.base
        return model.Value(kind.target() or kind, self, address - self.base if is_host else address)

    def value_of(self, native: gdb.Value) -> model.Value:
        """A value in the history, or a watchpoint's old one, has an address but is no longer what lies there."""
        kind = Type(native.type)
        if native.address is not None and (native.is_lazy or native == value_at(address_of(native), native.type)):
            return model.Value(kind, self, address_of(native) - self.base)
        raw = native.cast(gdb.selected_inferior().architecture().integer_type(8, False).array(kind.size - 1))
        return model.Value(kind, self, 0, lambda offset, size: bytes(int(raw[offset + at]) for at in range(size)))


def native_value(value: Any, kind: Optional[gdb.Type] = None) -> gdb.Value:
    kind = kind or value.type.native
    if value.source:
        return gdb.Value(value.read(kind.sizeof), kind)
    return value_at(value.memory.base + value.address, kind)


def value_at(address: int, target: gdb.Type) -> gdb.Value:
    """`target.pointer()` may be the guest's 4-byte type, but the guest has no pointer to this array."""
    return gdb.Value(address).cast(target.array(1, 1).pointer()).dereference()[1]


def address_of(value: gdb.Value) -> int:
    """`value.address` has the same trouble, so go through a type that the guest has no pointer to."""
    return int(value.cast(value.type.array(1, 1)).address or 0)
