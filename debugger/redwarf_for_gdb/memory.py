"""Finds a guest's linear memory, and turns GDB's values into the model's and back."""

import functools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Optional

import gdb
from redwarf_values import model
from redwarf_values.containers import Address, decoder_named
from redwarf_values.names import FUNCTIONS_IMAGE, MEMORY, MEMORY64, MODULE_IMAGE

from .commands import quietly
from .kinds import STRUCT, Type, is_rebased_copy

# GDB's own errors are RuntimeErrors.
FAILURES = (model.Unavailable, RuntimeError)
MAX_COMPARED = 4096


@functools.cache
def memory_symbol(objfile: Optional[gdb.Objfile]) -> Any:
    """Only a guest has one."""
    return objfile and objfile.lookup_global_symbol(MEMORY)


@functools.cache
def module_image(objfile: gdb.Objfile) -> gdb.Objfile:
    """The one with the module's table and globals, which a JIT keeps apart from its functions."""
    for symbol in memory_symbol(objfile).symtab.static_block():
        if FUNCTIONS_IMAGE in symbol.name:
            found = gdb.lookup_static_symbol(symbol.name.replace(FUNCTIONS_IMAGE, MODULE_IMAGE))
            return found.symtab.objfile if found else objfile
    return objfile


@functools.cache
def address_size(objfile: gdb.Objfile) -> int:
    return 8 if objfile.lookup_static_symbol(MEMORY64) else 4


def frames_to_try() -> Iterator[gdb.Frame]:
    yield gdb.selected_frame()
    frame: Optional[gdb.Frame] = gdb.newest_frame()
    while frame:
        yield frame
        frame = frame.older()


@functools.cache
def size_at(base: int) -> float:
    """Up to the guard pages, which a debugger would read as zeros. It holds until the program runs."""
    with suppress(gdb.error):
        mappings = quietly("info proc mappings")
        guards = (int(start, 16) for start in re.findall(r"^\s*(0x\w+)\s.*\s---p", mappings, re.MULTILINE))
        return min((start - base for start in guards if start > base), default=math.inf)
    return math.inf


vtables: dict[gdb.Objfile, list[tuple[str, int]]] = {}


class Memory(model.Memory):
    """One guest's memory. GDB reaches guest address 0 at `base`, which is itself 0 under the relay."""

    def __init__(self, objfile: Any) -> None:
        self.objfile, self.address_size = objfile, address_size(objfile)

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
        with suppress(gdb.MemoryError):
            if not self.base or address + size <= size_at(self.base) or address >> 32:
                return bytes(gdb.selected_inferior().read_memory((self.base + address) % 2**64, size))
        raise model.Unavailable(f"guest address {address:#x} cannot be read")

    def types_named(self, name: str) -> list[model.Type]:
        """A Rust type may share its name with a namespace, and a C one is found only as `struct NAME`."""
        with suppress(gdb.error):
            found = gdb.lookup_type(name)
            if found.code != gdb.TYPE_CODE_NAMESPACE:
                return [Type(found)]
        symbols = [*gdb.lookup_static_symbols(name), *gdb.lookup_static_symbols(name, gdb.SYMBOL_STRUCT_DOMAIN)]
        return [Type(it.type) for it in symbols if it.type and it.type.code == STRUCT]

    def rust_vtables(self) -> list[tuple[str, int]]:
        image = module_image(self.objfile)
        if image not in vtables:
            listed = quietly("with language rust -- info variables -q -n ::{vtable}$")
            names = {f"{name}::{{vtable}}" for name in re.findall(r"(<.*?>)::\{vtable", listed)}
            found = (symbol for name in names for symbol in gdb.lookup_static_symbols(name))
            symbols = (symbol for symbol in found if symbol.symtab.objfile == image)
            places = ((symbol.name, symbol.value(gdb.selected_frame()).address) for symbol in symbols)
            vtables[image] = [(name, int(at) - self.base) for name, at in places if at is not None]
        return vtables[image]

    def demangled(self, symbol: str) -> str:
        if not re.fullmatch(r"_[ZR][\w$.]+", symbol):
            return symbol
        language = "rust" if re.search(r"^_R|17h[0-9a-f]{16}E$", symbol) else "c++"
        name = quietly(f"demangle -l {language} {symbol}").splitlines()[-1]
        return re.sub(r"::h[0-9a-f]{16}$", "", name)

    def target_of(self, pointer: gdb.Value) -> model.Value:
        """A variable may hold a host address."""
        address, kind = int(pointer), Type(pointer.type)
        is_host = kind.size > 4 and address >= self.base
        return model.Value(kind.target() or kind, self, address - self.base if is_host else address)

    def value_of(self, native: gdb.Value) -> model.Value:
        """A value in the history, or a watchpoint's old one, has an address but is no longer what lies there."""
        kind = Type(native.type)
        if native.address is not None:
            # An array would decay in a cast. The largest values are too much for GDB to compare.
            address = int(native.address) if kind.element() else address_of(native)
            if native.is_lazy or not 0 < kind.size <= MAX_COMPARED or native == value_at(address, kind.native):
                return model.Value(kind, self, address - self.base)
        if not kind.size:
            raise model.Unavailable("the value is not in linear memory")
        raw = native.cast(native_type(model.BYTE).array(kind.size - 1))
        return model.Value(kind, self, 0, lambda offset, size: bytes(int(raw[offset + at]) for at in range(size)))


def native_type(kind: model.Type) -> gdb.Type:
    """The architecture's types have 8-byte pointers."""
    return kind.native or gdb.selected_inferior().architecture().integer_type(8, False)


def native_value(value: Any, kind: Optional[gdb.Type] = None) -> gdb.Value:
    """Of a `Value` or an `Address`."""
    if isinstance(value, Address):
        target: Any = value.target
        pointer = native_type(target.type).pointer()
        address = target.address and target.address + (0 if is_rebased_copy(pointer.target()) else target.memory.base)
        if address >> 8 * pointer.sizeof:
            raise model.Unavailable("GDB has no pointer of that type that can hold a host address")
        return gdb.Value(address).cast(pointer)
    kind = kind or native_type(value.type)
    if value.source or not kind.sizeof and not decoder_named(value.type.name):
        return gdb.Value(value.read(kind.sizeof), kind)
    if is_rebased_copy(kind) or not kind.sizeof:
        return native_value(Address(value)).dereference()
    return value_at(value.memory.base + value.address, kind)


def value_at(address: int, target: gdb.Type) -> gdb.Value:
    """`target.pointer()` may be the guest's 4-byte type, but the guest has no pointer to this array."""
    return gdb.Value(address).cast(target.array(1, 1).pointer()).dereference()[1]


def address_of(value: gdb.Value) -> int:
    """`value.address` has the same trouble, so go through a type that the guest has no pointer to."""
    return int(value.cast(value.type.array(1, 1)).address or 0)
